#include "analysis/names/fit.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

using Kind = Instruction::Kind;

constexpr absl::string_view kKernelEvent = "native_call_";
constexpr size_t kRawNameBytes = 32;
// An ETRecord may be wrong about one kernel in this many.
constexpr size_t kKernelsPerSwap = 10;

Kind KindOfCallEvent(absl::string_view name) {
  if (name == "OPERATOR_CALL") return Kind::kKernel;
  if (name == "DELEGATE_CALL") return Kind::kDelegate;
  if (name == "JF_CALL") return Kind::kJump;
  if (name == "MOVE_CALL") return Kind::kMove;
  if (name == "FREE_CALL") return Kind::kFree;
  return Kind::kUnknown;
}

bool IsCall(Kind kind) {
  return kind == Kind::kKernel || kind == Kind::kDelegate;
}

std::string Spell(Kind kind, absl::string_view name) {
  switch (kind) {
    case Kind::kKernel:
      return name.empty() ? "a kernel" : Shorten(name, 80);
    case Kind::kDelegate:
      return "a delegate call";
    case Kind::kJump:
      return "a jump";
    case Kind::kMove:
      return "a move";
    case Kind::kFree:
      return "a free";
    case Kind::kUnknown:
      break;
  }
  return "of an unknown kind";
}

absl::Status Differs(const Step& step, absl::string_view in_file) {
  return Invalid("instruction ", step.instruction, " is ",
                 Spell(step.kind, step.kernel), " in the run and ", in_file,
                 " in the file");
}

absl::string_view WithoutNamespace(absl::string_view op) {
  const size_t colons = op.rfind("::");
  return colons == absl::string_view::npos ? op : op.substr(colons + 2);
}

bool NamesKernel(const Step& step, absl::string_view kernel) {
  return step.kernel_is_cut ? absl::StartsWith(kernel, step.kernel)
                            : kernel == step.kernel;
}

// Whether the node "aten.add.Tensor" could have become the kernel "add.out".
bool CouldBecome(const GraphNode& node, const Step& step) {
  const absl::string_view stem =
      absl::StripSuffix(step.kernel.substr(0, step.kernel.find('.')), "_");
  const std::vector<absl::string_view> parts =
      absl::StrSplit(node.op_type, '.');
  return std::any_of(parts.begin(), parts.end(), [&](absl::string_view part) {
    return step.kernel_is_cut ? absl::StartsWith(part, stem)
                              : absl::StripSuffix(part, "_") == stem;
  });
}

// The first node of the step's instruction if none of them could be its kernel.
const GraphNode* Contradiction(const Step& step, const RecordedMethod& method) {
  const auto handles = method.handles.find(step.instruction);
  if (handles == method.handles.end() || handles->second.empty())
    return nullptr;
  const auto nodes = method.nodes.find(handles->second.front());
  if (nodes == method.nodes.end()) return nullptr;
  const bool agrees = std::any_of(
      nodes->second.begin(), nodes->second.end(),
      [&](const GraphNode& node) { return CouldBecome(node, step); });
  return agrees ? nullptr : &nodes->second.front();
}

}  // namespace

ObservedExecution ExecutionOf(const LayoutIndex& index, uint32_t shape,
                              const Losses& losses) {
  ObservedExecution seen;
  for (const uint32_t k : index.shapes[shape].distinct_keys) {
    const EventKey& key = index.layout->keys[k];
    if (key.chain < 0) continue;
    Step step = {.chain = key.chain, .instruction = key.instruction};
    if (key.delegate_id != DelegateId::kNone) {
      step.kind = Kind::kDelegate;
    } else if (absl::StartsWith(key.name, kKernelEvent)) {
      step.kind = Kind::kKernel;
      step.kernel = key.name;
      step.kernel_is_cut =
          losses.ends_of_names && key.name.size() >= kRawNameBytes;
      if (step.kernel_is_cut)
        step.kernel = step.kernel.substr(0, kRawNameBytes);
      step.kernel.remove_prefix(kKernelEvent.size());
    } else {
      step.kind = KindOfCallEvent(key.name);
      seen.calls += IsCall(step.kind) ? 1 : 0;
      seen.jumps |= step.kind == Kind::kJump;
    }
    if (step.kind != Kind::kUnknown) seen.steps.push_back(step);
  }
  if (losses.events || index.shapes[shape].total_slot < 0) seen.calls = 0;
  return seen;
}

ObservedExecution ExecutionOf(const ProgramMethod& method) {
  ObservedExecution whole;
  for (size_t c = 0; c < method.chains.size(); ++c) {
    for (size_t i = 0; i < method.chains[c].size(); ++i) {
      const Instruction& instruction = method.chains[c][i];
      Step& step =
          whole.steps.emplace_back(Step{.chain = static_cast<int32_t>(c),
                                        .instruction = static_cast<int32_t>(i),
                                        .kind = instruction.kind});
      // The interpreter's own operators are not those of the graph.
      if (step.kind == Kind::kKernel &&
          !absl::StartsWith(instruction.name, "executorch_prim::")) {
        step.kernel = WithoutNamespace(instruction.name);
      }
      whole.calls += IsCall(step.kind) ? 1 : 0;
      whole.jumps |= step.kind == Kind::kJump;
    }
  }
  return whole;
}

absl::Status FitMethod(const ObservedExecution& seen,
                       const ProgramMethod& method,
                       const ObservedExecution& whole) {
  for (const Step& step : seen.steps) {
    const Instruction* found = method.Find(step.chain, step.instruction);
    if (found == nullptr) return Differs(step, "missing");
    const absl::string_view name = WithoutNamespace(found->name);
    if (found->kind != step.kind ||
        (!step.kernel.empty() && !NamesKernel(step, name))) {
      return Differs(step, Spell(found->kind, name));
    }
  }
  if (seen.calls > 0 && !whole.jumps && seen.calls != whole.calls) {
    return Invalid("an inference has ", Counted(seen.calls, "operator"),
                   " in the run and ", FormatCount(whole.calls),
                   " in the file");
  }
  return absl::OkStatus();
}

absl::Status FitMethod(const ObservedExecution& seen,
                       const RecordedMethod& method,
                       std::vector<int32_t>* swapped) {
  int32_t last = -1;
  for (const auto& [id, handles] : method.handles) last = std::max(last, id);
  absl::flat_hash_set<int32_t> ran;
  absl::Status first_swap;
  size_t kernels = 0;
  for (const Step& step : seen.steps) {
    ran.insert(step.instruction);
    const bool delegated = method.delegates.contains(step.instruction);
    if (delegated != (step.kind == Kind::kDelegate)) {
      return Differs(step, delegated ? "a delegate call" : "no delegate call");
    }
    // The copies that write a model's state back are added after the graph.
    if (step.kernel.empty() || absl::StartsWith(step.kernel, "copy_")) continue;
    ++kernels;
    const GraphNode* other = Contradiction(step, method);
    if (other == nullptr && step.instruction <= last) continue;
    swapped->push_back(step.instruction);
    if (!first_swap.ok()) continue;
    first_swap = Differs(
        step, other == nullptr ? "missing" : Shorten(other->op_type, 80));
  }
  if (swapped->size() * kKernelsPerSwap > kernels) return first_swap;
  if (seen.calls > 0 && !seen.jumps && last >= 0 && !ran.contains(last)) {
    return Invalid("instruction ", last, " of the file is not in the run");
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
