#include "analysis/names/namer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

using Reading = Names::Reading;

constexpr size_t kMaxNamingBytes = kGiB;

// The innermost entry that some paths of modules or frames have in common.
class SharedPath {
 public:
  void Add(const std::vector<std::string>& path) {
    if (path.empty()) return;
    if (!shared_.has_value()) shared_ = absl::MakeConstSpan(path);
    const auto ends = std::mismatch(shared_->begin(), shared_->end(),
                                    path.begin(), path.end());
    shared_ = shared_->first(ends.first - shared_->begin());
  }

  std::string Innermost() const {
    return shared_.has_value() && !shared_->empty() ? shared_->back() : "";
  }

 private:
  std::optional<absl::Span<const std::string>> shared_;
};

// Keeps the first reason why a method does not fit.
void NoteMisfit(const absl::Status& misfit, absl::string_view method,
                bool one_of_several, absl::Status* first) {
  if (!first->ok()) return;
  *first = one_of_several
               ? About(absl::StrCat("no method fits; in ", method), misfit)
               : misfit;
}

template <typename Map, typename Key>
const typename Map::mapped_type* Lookup(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

Namer::Namer(const LayoutIndex& index, const Losses& losses) : index_(index) {
  executions_.reserve(index.shapes.size());
  for (uint32_t shape = 0; shape < index.shapes.size(); ++shape) {
    executions_.push_back(ExecutionOf(index, shape, losses));
  }
}

absl::Status Namer::Spend(size_t bytes) {
  spent_ += bytes;
  if (spent_ <= kMaxNamingBytes) return absl::OkStatus();
  return Invalid("its names for this run take more than the limit of ",
                 FormatBytes(kMaxNamingBytes));
}

absl::Status Namer::AddProgram(const NamingFile& file) {
  const std::vector<ProgramMethod>& methods = file.program.methods;
  std::vector<std::vector<Reading>> readings(executions_.size());
  for (uint32_t shape = 0; shape < executions_.size(); ++shape) {
    const ObservedExecution& seen = executions_[shape];
    absl::Status misfit;
    for (size_t m = 0; m < methods.size(); ++m) {
      RETURN_IF_ERROR(
          Spend(sizeof(Reading) + methods[m].name.size() + seen.steps.size()));
      const absl::Status fit = FitMethod(seen, methods[m], file.executions[m]);
      if (fit.ok()) {
        RETURN_IF_ERROR(
            ReadFrom(methods[m], shape, &readings[shape].emplace_back()));
      } else {
        NoteMisfit(fit, methods[m].name, methods.size() > 1, &misfit);
      }
    }
    if (readings[shape].empty()) RETURN_IF_ERROR(misfit);
  }
  readings_ = std::move(readings);
  return absl::OkStatus();
}

absl::Status Namer::ReadFrom(const ProgramMethod& method, uint32_t shape,
                             Reading* reading) {
  reading->method = method.name;
  reading->planned_memory_bytes = method.planned_memory_bytes;
  if (executions_[shape].steps.empty()) return absl::OkStatus();
  for (const uint32_t k : index_.shapes[shape].distinct_keys) {
    const EventKey& key = index_.layout->keys[k];
    const Instruction* instruction = method.Find(key.chain, key.instruction);
    if (instruction == nullptr) continue;
    RETURN_IF_ERROR(Spend(sizeof(EventNames) + instruction->name.size()));
    EventNames& names = reading->events[k];
    const bool delegated = instruction->kind == Instruction::Kind::kDelegate;
    (delegated ? names.backend : names.op) = instruction->name;
    // A delegate call's tensors are not those of the operators inside it.
    if (delegated && key.role != Role::kDelegateCall) continue;
    for (const TensorShape& tensor : instruction->tensors) {
      names.shapes.push_back(DescribeTensor(tensor.type, tensor.sizes));
      RETURN_IF_ERROR(Spend(sizeof(std::string) + names.shapes.back().size()));
    }
  }
  return absl::OkStatus();
}

absl::Status Namer::AddRecord(const EtRecord& record) {
  const bool has_program = !readings_.empty();
  std::vector<std::vector<Reading>> readings = readings_;
  readings.resize(executions_.size());
  // A record need not have every method, so one that fits is enough.
  bool named = false;
  bool has_instructions = false;
  absl::Status misfit;
  for (uint32_t shape = 0; shape < executions_.size(); ++shape) {
    const ObservedExecution& seen = executions_[shape];
    has_instructions |= !seen.steps.empty();
    std::vector<Reading>& known = readings[shape];
    for (const auto& entry : record.methods) {
      const auto& [name, method] = entry;
      RETURN_IF_ERROR(Spend(sizeof(Reading) + name.size() + known.size() +
                            seen.steps.size() + method.handles.size()));
      auto reading = std::find_if(
          known.begin(), known.end(),
          [&](const Reading& other) { return other.method == entry.first; });
      if (has_program && reading == known.end()) continue;
      std::vector<int32_t> swapped;
      if (absl::Status fit = FitMethod(seen, method, &swapped); !fit.ok()) {
        NoteMisfit(fit, name, record.methods.size() > 1, &misfit);
        continue;
      }
      if (!has_program) reading = known.insert(known.end(), {.method = name});
      if (seen.steps.empty()) continue;
      named = true;
      RETURN_IF_ERROR(ReadFrom(method, shape, std::move(swapped), &*reading));
    }
  }
  if (has_instructions && !named) {
    return misfit.ok() ? Invalid("it has none of the methods that ran")
                       : misfit;
  }
  readings_ = std::move(readings);
  return absl::OkStatus();
}

absl::Status Namer::ReadFrom(const RecordedMethod& method, uint32_t shape,
                             std::vector<int32_t> swapped, Reading* reading) {
  std::sort(swapped.begin(), swapped.end());
  for (const uint32_t k : index_.shapes[shape].distinct_keys) {
    const EventKey& key = index_.layout->keys[k];
    if (key.chain < 0 ||
        std::binary_search(swapped.begin(), swapped.end(), key.instruction)) {
      continue;
    }
    EventNames& names = reading->events[k];
    const RecordedDelegate* delegate =
        Lookup(method.delegates, key.instruction);
    const DebugHandles* handles = Lookup(method.handles, key.instruction);
    if (delegate != nullptr && names.backend.empty()) {
      names.backend = delegate->backend;
    }
    if (key.delegate_id != DelegateId::kNone) {
      handles =
          delegate == nullptr ? nullptr : Lookup(delegate->handles, key.name);
    }
    RETURN_IF_ERROR(Spend(sizeof names + names.backend.size()));
    if (handles != nullptr) {
      RETURN_IF_ERROR(Describe(*handles, method.nodes, &names));
    }
  }
  return absl::OkStatus();
}

absl::Status Namer::Describe(const DebugHandles& handles,
                             const NodesByHandle& nodes, EventNames* names) {
  RETURN_IF_ERROR(Spend(handles.size()));
  SharedPath module;
  SharedPath source;
  for (const int64_t handle : handles) {
    const std::vector<GraphNode>* found = Lookup(nodes, handle);
    if (found == nullptr) continue;
    for (const GraphNode& node : *found) {
      RETURN_IF_ERROR(Spend(sizeof(std::string) + node.op_type.size()));
      names->op_types.push_back(node.op_type);
      module.Add(node.modules);
      source.Add(node.frames);
    }
  }
  names->module = module.Innermost();
  names->source = source.Innermost();
  return Spend(names->module.size() + names->source.size());
}

}  // namespace fleetprof
