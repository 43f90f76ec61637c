#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "schema/program/program.h"
#include "schema/program/program_generated.h"

namespace fleetprof {
namespace {

template <typename T>
using Offsets = std::vector<flatbuffers::Offset<T>>;

// Writes one method.
class PlanWriter {
 public:
  explicit PlanWriter(flatbuffers::FlatBufferBuilder* builder)
      : builder_(*builder) {}

  flatbuffers::Offset<pte::Plan> Write(const ProgramMethod& method) {
    Offsets<pte::Chain> chains;
    for (const std::vector<Instruction>& chain : method.chains) {
      Offsets<pte::Instruction> steps;
      steps.reserve(chain.size());
      for (const Instruction& instruction : chain) {
        steps.push_back(pte::CreateInstruction(
            builder_, static_cast<pte::Step>(instruction.kind),
            WriteStep(instruction)));
      }
      chains.push_back(pte::CreateChainDirect(builder_, &steps));
    }
    const std::vector<int64_t> buffers = {
        0, static_cast<int64_t>(method.planned_memory_bytes)};
    return pte::CreatePlanDirect(builder_, method.name.c_str(), &values_,
                                 /*inputs=*/nullptr, &chains, &operators_,
                                 &backends_, &buffers);
  }

 private:
  flatbuffers::Offset<void> WriteStep(const Instruction& instruction) {
    const bool kernel = instruction.kind == Instruction::Kind::kKernel;
    if (!kernel && instruction.kind != Instruction::Kind::kDelegate) {
      return pte::CreateOther(builder_).Union();
    }
    std::vector<int32_t> args;
    for (const TensorShape& shape : instruction.tensors) {
      const std::vector<int32_t> sizes(shape.sizes.begin(), shape.sizes.end());
      const auto tensor = pte::CreateTensorDirect(
          builder_, static_cast<int8_t>(shape.type), &sizes);
      args.push_back(static_cast<int32_t>(values_.size()));
      values_.push_back(
          pte::CreateEValue(builder_, pte::Value::Tensor, tensor.Union()));
    }
    const auto [entry, added] =
        indices_.try_emplace(std::pair(kernel, instruction.name),
                             kernel ? operators_.size() : backends_.size());
    const char* name = instruction.name.c_str();
    if (added && kernel) {
      operators_.push_back(pte::CreateOperatorDirect(builder_, name));
    } else if (added) {
      backends_.push_back(pte::CreateBackendDirect(builder_, name));
    }
    return pte::CreateCallDirect(builder_, entry->second, &args).Union();
  }

  flatbuffers::FlatBufferBuilder& builder_;
  Offsets<pte::EValue> values_;
  Offsets<pte::Operator> operators_;
  Offsets<pte::Backend> backends_;
  // By whether it is a kernel's, and by name.
  absl::flat_hash_map<std::pair<bool, std::string>, int32_t> indices_;
};

}  // namespace

std::string WriteProgramExtract(const Program& program) {
  flatbuffers::FlatBufferBuilder builder;
  Offsets<pte::Plan> plans;
  plans.reserve(program.methods.size());
  for (const ProgramMethod& method : program.methods) {
    plans.push_back(PlanWriter(&builder).Write(method));
  }
  pte::FinishProgramBuffer(builder, pte::CreateProgramDirect(builder, &plans));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()),
          builder.GetSize()};
}

}  // namespace fleetprof
