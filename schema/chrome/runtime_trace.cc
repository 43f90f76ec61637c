#include "schema/chrome/runtime_trace.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/chrome/dialect.h"
#include "schema/chrome/nesting.h"
#include "schema/chrome/node_names.h"
#include "schema/trace_builder.h"

namespace fleetprof::chrome {
namespace {

const char* FormatName(Runtime runtime) {
  if (runtime == Runtime::kOnnxRuntime) return "onnxruntime";
  return runtime == Runtime::kPyTorch ? "pytorch" : "chrome";
}

bool IsNumber(absl::string_view id) {
  int64_t unused = 0;
  return id.empty() || absl::SimpleAtoi(id, &unused);
}

// Names that are the same in every launch, as process and thread ids are not.
std::vector<std::string> NameTracks(const Recording& recording,
                                    const Dialect& dialect) {
  // Empty for a process of the host.
  std::vector<std::string> devices(recording.process_names.size());
  for (size_t i = 0; i < recording.kinds.size(); ++i) {
    if (dialect.parts[i] != Part::kDeviceOperator) continue;
    const SliceKind& kind = recording.kinds[i];
    std::string& device = devices[recording.tracks[kind.track].process];
    if (device != "GPU") device = DeviceOf(kind);
  }
  // The runtimes put the ids in the names that they give.
  const bool given = dialect.runtime == Runtime::kOther;
  std::vector<std::string> names;
  for (const Track& track : recording.tracks) {
    std::string name = absl::StrCat("thread ", names.size() + 1);
    if (given && !track.name.empty()) {
      name = track.name;
    } else if (!IsNumber(track.tid)) {
      name = track.tid;
    } else if (dialect.runtime == Runtime::kPyTorch &&
               !devices[track.process].empty()) {
      name = absl::StrCat(devices[track.process], " ", track.pid, " stream ",
                          track.tid);
    }
    const std::string& process = recording.process_names[track.process];
    if (given && devices.size() > 1 && !process.empty()) {
      name = absl::StrCat(process, ": ", name);
    }
    names.push_back(Shorten(name, 200));
  }
  return names;
}

// Whether an ONNX operator gives tensors, and not maps, sequences or optionals.
bool GivesTensors(absl::string_view type) {
  for (const char* other :
       {"ZipMap", "SequenceConstruct", "SequenceEmpty", "SequenceErase",
        "SequenceInsert", "SequenceMap", "SplitToSequence", "Optional",
        "OptionalGetElement", "Identity", "If", "Loop"}) {
    if (type == other) return false;
  }
  return true;
}

// ONNX Runtime records a run that failed like any other. What shows it is that
// its last node gave nothing. These are such nodes' starts and kinds.
absl::flat_hash_set<std::pair<int64_t, uint32_t>> FindFailedNodes(
    const Recording& recording) {
  absl::flat_hash_set<std::pair<int64_t, uint32_t>> nodes;
  for (const Slice& node : recording.barren_nodes) {
    if (GivesTensors(recording.kinds[node.kind].op_type)) {
      nodes.emplace(node.start, node.kind);
    }
  }
  return nodes;
}

// What must be taken from every time so that none is negative.
int64_t FindOrigin(const Recording& recording) {
  int64_t origin = 0;
  for (const Slice& slice : recording.slices) {
    origin = std::min(origin, slice.start);
  }
  for (const CounterSeries& series : recording.counters) {
    for (const CounterValue& at : series.values) {
      origin = std::min(origin, at.time);
    }
  }
  return origin;
}

class RuntimeAssembler {
 public:
  RuntimeAssembler(Recording recording, Dialect dialect)
      : recording_(std::move(recording)),
        dialect_(std::move(dialect)),
        nesting_(NestSlices(dialect_, &recording_)),
        node_names_(NameNodes(recording_, dialect_, nesting_)),
        track_names_(NameTracks(recording_, dialect_)),
        origin_(FindOrigin(recording_)),
        failed_nodes_(FindFailedNodes(recording_)),
        builder_(FormatName(dialect_.runtime), RawUnit::kNanoseconds),
        keys_(recording_.kinds.size(), {-1, -1, -1}) {}

  absl::StatusOr<Trace> Assemble() && {
    Trace& trace = builder_.trace();
    trace.warnings = std::move(recording_.warnings);
    trace.starts.reserve(recording_.slices.size());
    trace.durations.reserve(recording_.slices.size());
    GroupByBlock();
    const size_t outside = nesting_.totals.size();
    for (size_t block = 0; block < outside; ++block) {
      const bool has_operators = AddSpans(block);
      RETURN_IF_ERROR(builder_.EndBlock(Describe(block, has_operators)));
    }
    if (outside == 0 || bounds_[outside] < members_.size()) {
      AddSpans(outside);
      RETURN_IF_ERROR(builder_.EndBlock({.name = "Outside inferences"}));
    }
    AddCounters();
    AddWarnings();
    return std::move(builder_).Finish();
  }

 private:
  // How a slice stands to its block.
  enum Standing : uint8_t { kTotal, kOwnThread, kOtherThread };

  size_t BlockOf(size_t slice) const {
    const int32_t block = nesting_.places[slice].block;
    return block < 0 ? nesting_.totals.size() : block;
  }

  uint32_t TrackOf(size_t slice) const {
    return recording_.kinds[recording_.slices[slice].kind].track;
  }

  // A counting sort, which keeps the order of time within each block.
  void GroupByBlock() {
    const size_t count = recording_.slices.size();
    bounds_.resize(nesting_.totals.size() + 2);
    slots_.resize(count);
    for (size_t i = 0; i < count; ++i) slots_[i] = bounds_[BlockOf(i) + 1]++;
    std::partial_sum(bounds_.begin(), bounds_.end(), bounds_.begin());
    members_.resize(count);
    for (size_t i = 0; i < count; ++i) {
      members_[bounds_[BlockOf(i)] + slots_[i]] = i;
    }
  }

  // Says whether the block has an operator.
  bool AddSpans(size_t block) {
    const int64_t total =
        block < nesting_.totals.size() ? nesting_.totals[block] : -1;
    const int64_t own_track = total < 0 ? int64_t{-1} : int64_t{TrackOf(total)};
    bool has_operators = false;
    for (size_t at = bounds_[block]; at < bounds_[block + 1]; ++at) {
      const uint32_t index = members_[at];
      const Slice& slice = recording_.slices[index];
      Standing standing =
          TrackOf(index) == own_track ? kOwnThread : kOtherThread;
      if (index == total) standing = kTotal;
      const uint32_t key = InternKey(index, standing);
      has_operators |= dialect_.parts[slice.kind] == Part::kOperator;
      const int32_t parent = nesting_.places[index].parent;
      builder_.AddSpan(
          {.key = key,
           .parent = parent < 0 ? -1 : static_cast<int32_t>(slots_[parent])},
          slice.start - origin_, slice.duration);
    }
    return has_operators;
  }

  uint32_t InternKey(uint32_t slice, Standing standing) {
    const uint32_t kind = recording_.slices[slice].kind;
    if (const absl::string_view name = node_names_.Of(slice); !name.empty()) {
      EventKey key = KeyOf(kind, standing);
      key.name = std::string(name);
      key.type = Shorten(key.type, kLongestNodeName);
      return builder_.Intern(std::move(key));
    }
    int64_t& key = keys_[kind][standing];
    if (key < 0) key = builder_.Intern(KeyOf(kind, standing));
    return key;
  }

  EventKey KeyOf(uint32_t index, Standing standing) const {
    const SliceKind& kind = recording_.kinds[index];
    const Part part = dialect_.parts[index];
    EventKey key = {.name = kind.name.empty() ? "(unnamed)" : kind.name,
                    .resolution = recording_.whole_times ? 1000U : 0U};
    // ONNX Runtime gives a node to whichever thread is free.
    const bool roams =
        dialect_.runtime == Runtime::kOnnxRuntime && part == Part::kOperator;
    if (dialect_.whole_file || (standing == kOtherThread && !roams)) {
      key.track = track_names_[kind.track];
    }
    if (standing == kTotal) {
      key.role = Role::kTotal;
    } else if (part == Part::kAside) {
      key.role = Role::kMeasurement;
    } else if (part == Part::kDeviceOperator) {
      key.role = Role::kOperator;
      key.on_host = false;
      key.backend = DeviceOf(kind);
      key.track = track_names_[kind.track];
    } else {
      key.on_host = !nesting_.concurrent || (standing == kOwnThread && !roams);
    }
    if (part == Part::kOperator) {
      key.role = Role::kOperator;
      key.type = kind.op_type;
      key.backend = kind.provider;
      key.chain = kind.node_index < 0 ? -1 : 0;
      key.instruction = std::max(kind.node_index, 0);
    }
    return key;
  }

  Block Describe(size_t block, bool has_operators) {
    const Slice& total = recording_.slices[nesting_.totals[block]];
    if (dialect_.parts[total.kind] == Part::kLoad) {
      return {
          .name = "Load", .method = dialect_.method, .kind = BlockKind::kLoad};
    }
    // The profiler opens one more step than the program takes.
    if (dialect_.stepped && block + 1 == nesting_.totals.size() &&
        !has_operators && any_operators_) {
      return {.name = "Empty last step"};
    }
    any_operators_ |= has_operators;
    return {.name = "Execute",
            .method = dialect_.method,
            .kind = BlockKind::kInference,
            // What is left of it would pass for a fast one.
            .failed = EndsInFailure(block) ||
                      (dialect_.whole_file && recording_.cut)};
  }

  bool EndsInFailure(size_t block) const {
    for (size_t at = bounds_[block + 1]; at-- > bounds_[block];) {
      const Slice& slice = recording_.slices[members_[at]];
      if (dialect_.parts[slice.kind] == Part::kOperator) {
        return failed_nodes_.contains({slice.start, slice.kind});
      }
    }
    return false;
  }

  // A value belongs to the block that began last before it.
  void AddCounters() {
    const std::vector<int32_t>& totals = nesting_.totals;
    for (CounterSeries& series : recording_.counters) {
      Counter& counter = builder_.trace().counters.emplace_back();
      counter.name = std::move(series.name);
      counter.samples.reserve(series.values.size());
      for (const CounterValue& at : series.values) {
        const auto next = std::partition_point(
            totals.begin(), totals.end(), [&](int32_t total) {
              return recording_.slices[total].start <= at.time;
            });
        const auto begun = static_cast<uint32_t>(next - totals.begin());
        counter.samples.push_back({std::max(begun, 1U) - 1,
                                   static_cast<uint64_t>(at.time - origin_),
                                   at.value});
      }
    }
  }

  void AddWarnings() {
    std::vector<std::string>& warnings = builder_.trace().warnings;
    if (nesting_.concurrent) {
      warnings.emplace_back(
          "operators ran on several threads at once; those beside the "
          "inference's own thread have times but no share of it");
    }
    if (nesting_.partial_overlaps > 0) {
      warnings.push_back(
          Counted(nesting_.partial_overlaps, "slice") +
          " began inside another of the same thread and ended after it; both "
          "count in full");
    }
  }

  Recording recording_;
  const Dialect dialect_;
  const Nesting nesting_;
  const NodeNames node_names_;
  const std::vector<std::string> track_names_;
  const int64_t origin_;
  const absl::flat_hash_set<std::pair<int64_t, uint32_t>> failed_nodes_;
  TraceBuilder builder_;
  std::vector<std::array<int64_t, 3>> keys_;  // By kind and standing.
  std::vector<uint32_t> members_;             // Slices, block after block.
  std::vector<uint32_t> bounds_;  // Where each block begins in `members_`.
  std::vector<uint32_t> slots_;   // Each slice's position in its block.
  bool any_operators_ = false;
};

}  // namespace

absl::StatusOr<Trace> BuildRuntimeTrace(Recording recording,
                                        const ReadOptions& options) {
  ASSIGN_OR_RETURN(Dialect dialect,
                   FindDialect(options.context.inference_span(), &recording));
  if (!options.method.empty()) dialect.method.clear();
  return RuntimeAssembler(std::move(recording), std::move(dialect)).Assemble();
}

}  // namespace fleetprof::chrome
