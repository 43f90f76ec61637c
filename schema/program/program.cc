#include "schema/program/program.h"

#include <cstring>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/limits.h"
#include "base/status.h"
#include "schema/program/flat.h"
#include "schema/program/program_generated.h"
#include "schema/tensor/tensor.h"

namespace fleetprof {
namespace {

// Instructions share values and operators, so a small file could stand for a
// huge Program. This is about what a million instructions need.
constexpr size_t kMaxProgramMemory = 512 * kMiB;

// Reads the methods of one program.
class PlanReader {
 public:
  absl::StatusOr<ProgramMethod> Read(const pte::Plan& plan) {
    plan_ = &plan;
    ProgramMethod method = {.name = flat::Name(plan.name())};
    for (uint32_t c = 0; c < flat::Size(plan.chains()); ++c) {
      const auto* steps = plan.chains()->Get(c)->instructions();
      std::vector<Instruction>& chain = method.chains.emplace_back();
      for (uint32_t i = 0; i < flat::Size(steps); ++i) {
        RETURN_IF_ERROR(
            About(absl::StrCat("instruction ", i, " of ", method.name),
                  ReadInstruction(*steps->Get(i), &chain.emplace_back())));
      }
    }
    RETURN_IF_ERROR(Spend(method.name.size() +
                          (sizeof(int64_t) * flat::Size(plan.buffer_sizes()))));
    // Entry 0 is reserved.
    for (uint32_t i = 1; i < flat::Size(plan.buffer_sizes()); ++i) {
      int64_t size = 0;  // The verifier does not check this vector's alignment.
      std::memcpy(&size, plan.buffer_sizes()->Data() + (i * sizeof size),
                  sizeof size);
      method.planned_memory_bytes += std::max<int64_t>(size, 0);
    }
    return method;
  }

 private:
  absl::Status Spend(size_t bytes) {
    spent_ += bytes;
    if (spent_ <= kMaxProgramMemory) return absl::OkStatus();
    return Invalid("the program's instructions take more than ",
                   FormatBytes(kMaxProgramMemory));
  }

  absl::Status ReadInstruction(const pte::Instruction& source,
                               Instruction* out) {
    const pte::Call* call = source.step_as_Kernel();
    if (call != nullptr) {
      const pte::Operator* op = flat::At(plan_->operators(), call->index());
      if (op == nullptr) return Invalid("its operator is not in the program");
      const std::string overload = flat::Name(op->overload());
      out->name = absl::StrCat(flat::Name(op->name()),
                               overload.empty() ? "" : ".", overload);
    } else if (call = source.step_as_Delegate(); call != nullptr) {
      const pte::Backend* backend = flat::At(plan_->delegates(), call->index());
      if (backend == nullptr)
        return Invalid("its delegate is not in the program");
      out->name = flat::Name(backend->id());
    }
    // The two are numbered alike.
    if (source.step_type() <= pte::Step::MAX) {
      out->kind = static_cast<Instruction::Kind>(source.step_type());
    }
    RETURN_IF_ERROR(Spend(sizeof *out + out->name.size()));
    return call == nullptr ? absl::OkStatus() : ReadArguments(*call, out);
  }

  absl::Status ReadArguments(const pte::Call& call, Instruction* out) {
    const uint32_t count = flat::Size(call.args());
    RETURN_IF_ERROR(Spend(sizeof(int32_t) * count));
    absl::flat_hash_set<int32_t> listed;
    for (uint32_t i = 0; i < count; ++i) {
      // A kernel's last argument is its return value, which repeats its `out`s.
      const bool returned =
          out->kind == Instruction::Kind::kKernel && i + 1 == count;
      ASSIGN_OR_RETURN(const std::vector<int32_t> values,
                       Flatten(call.args()->Get(i)));
      for (const int32_t value : values) {
        if (listed.insert(value).second || !returned) {
          RETURN_IF_ERROR(AddTensor(value, out));
        }
      }
    }
    return absl::OkStatus();
  }

  // The items of a list of tensors, or else the value itself.
  absl::StatusOr<std::vector<int32_t>> Flatten(int32_t index) {
    const pte::EValue* value = flat::At(plan_->values(), index);
    if (value == nullptr) return Invalid("an argument is not in the program");
    const pte::TensorList* list = value->value_as_TensorList();
    if (list == nullptr) list = value->value_as_OptionalTensorList();
    if (list == nullptr) return std::vector<int32_t>{index};
    if (list->items() == nullptr) return std::vector<int32_t>();
    RETURN_IF_ERROR(Spend(sizeof(int32_t) * list->items()->size()));
    return std::vector<int32_t>(list->items()->begin(), list->items()->end());
  }

  absl::Status AddTensor(int32_t index, Instruction* out) {
    const pte::EValue* value = flat::At(plan_->values(), index);
    const pte::Tensor* tensor =
        value == nullptr ? nullptr : value->value_as_Tensor();
    if (tensor == nullptr) return absl::OkStatus();
    const uint32_t rank = flat::Size(tensor->sizes());
    if (rank > kMaxTensorRank) {
      return Invalid("a tensor has more than ", kMaxTensorRank, " dimensions");
    }
    TensorShape& shape = out->tensors.emplace_back();
    shape.type = static_cast<ScalarType>(tensor->scalar_type());
    if (rank > 0) {
      shape.sizes.assign(tensor->sizes()->begin(), tensor->sizes()->end());
    }
    return Spend(sizeof shape + (sizeof(int64_t) * rank));
  }

  const pte::Plan* plan_ = nullptr;
  size_t spent_ = 0;
};

}  // namespace

const Instruction* ProgramMethod::Find(int32_t chain,
                                       int32_t instruction) const {
  if (chain < 0 || std::cmp_greater_equal(chain, chains.size()) ||
      instruction < 0 ||
      std::cmp_greater_equal(instruction, chains[chain].size())) {
    return nullptr;
  }
  return &chains[chain][instruction];
}

bool IsProgram(absl::string_view data) {
  const absl::string_view id = flat::Identifier(data);
  return absl::StartsWith(id, "ET") && absl::ascii_isdigit(id[2]) &&
         absl::ascii_isdigit(id[3]);
}

absl::StatusOr<Program> ReadProgram(absl::string_view data) {
  if (!IsProgram(data)) return Invalid("not an ExecuTorch program");
  if (flat::Identifier(data) != pte::ProgramIdentifier()) {
    return Invalid("a program of version ", flat::Identifier(data), "; only ",
                   pte::ProgramIdentifier(), " can be read");
  }
  const auto* root = flat::VerifiedRoot<pte::Program>(data);
  if (root == nullptr) return Invalid("the program is damaged or cut short");
  Program program;
  PlanReader reader;
  for (uint32_t i = 0; i < flat::Size(root->plans()); ++i) {
    ASSIGN_OR_RETURN(program.methods.emplace_back(),
                     reader.Read(*root->plans()->Get(i)));
  }
  if (program.methods.empty()) return Invalid("the program has no method");
  return program;
}

}  // namespace fleetprof
