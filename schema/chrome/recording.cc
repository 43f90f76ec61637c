#include "schema/chrome/recording.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <limits>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/chrome/decimal.h"
#include "schema/chrome/event_parser.h"
#include "schema/name_budget.h"

namespace fleetprof::chrome {
namespace {

constexpr size_t kManySlices = 131072;

// Numbers tuples of text from 0, copying each once.
template <size_t kSize>
class TextIndex {
 public:
  using Key = std::array<absl::string_view, kSize>;

  explicit TextIndex(NameBudget* budget) : budget_(*budget) {}

  // A trace repeats itself, so what followed the last key before is tried
  // first.
  std::optional<uint32_t> Find(const Key& key) {
    if (entries_.empty()) return std::nullopt;
    uint32_t& next = entries_[last_].next;
    if (!Equal(entries_[next].key, key)) {
      const auto found = indices_.find(key);
      if (found == indices_.end()) return std::nullopt;
      next = found->second;
    }
    last_ = next;
    return last_;
  }

  absl::StatusOr<uint32_t> Add(Key key) {
    for (absl::string_view& part : key) {
      RETURN_IF_ERROR(budget_.Add(part));
      if (!part.empty()) part = text_.emplace_back(part);
    }
    if (indices_.size() == kMaxDistinctEvents) {
      return Invalid("the trace has more than the limit of ",
                     FormatCount(kMaxDistinctEvents), " distinct names");
    }
    last_ = entries_.size();
    entries_.push_back({.key = key});
    indices_.emplace(key, last_);
    return last_;
  }

 private:
  struct Entry {
    Key key;
    uint32_t next = 0;
  };

  // Most parts are too short to be worth a call to memcmp.
  static bool Equal(const Key& a, const Key& b) {
    for (size_t i = 0; i < kSize; ++i) {
      const size_t size = a[i].size();
      if (size != b[i].size()) return false;
      if (size >= 8 && a[i] != b[i]) return false;
      for (size_t at = 0; size < 8 && at < size; ++at) {
        if (a[i][at] != b[i][at]) return false;
      }
    }
    return true;
  }

  std::vector<Entry> entries_;
  uint32_t last_ = 0;
  absl::flat_hash_map<Key, uint32_t> indices_;
  std::deque<std::string> text_;
  NameBudget& budget_;
};

// The opening or the closing of a slice.
struct Edge {
  uint64_t scope = 0;  // A track, or a hash of an async slice's id.
  int64_t time = 0;
  uint32_t kind = 0;
  uint32_t slice = 0;  // What it opens; kCloses if it closes.
};
constexpr uint32_t kCloses = std::numeric_limits<uint32_t>::max();

// Each accelerator has categories of its own, so these are the ones without a
// correlation number.
bool IsCorrelated(absl::string_view category) {
  return category != "cpu_op" && category != "Operator" && category != "Node" &&
         category != "python_function" && category != "user_annotation";
}

// WebGPU's events are named NODE&TYPE&SHADER.
std::string LauncherOfShader(absl::string_view name) {
  return absl::StrCat(name.substr(0, name.find('&')), kNodeSuffix);
}

class Recorder {
 public:
  explicit Recorder(const ReadOptions& options) : names_(options) {}

  absl::Status Add(const Event& event) {
    if (event.tid == "qread" && event.ph != "M") return AddPosition(event);
    const char phase = event.ph.size() == 1 ? event.ph.front() : '?';
    if (phase == 'M') return AddMetadata(event);
    if (phase != 'X' && !absl::StrContains("BEbeC", phase)) {
      // Instants and flows have no duration, and some writers end with {}.
      const bool empty = event.ph.empty() && event.ts.empty();
      if (!empty && !absl::StrContains("iIRnstf", phase)) ++unknown_phase_;
      return absl::OkStatus();
    }
    const std::optional<int64_t> time = ParseThousandths(event.ts);
    if (!time.has_value()) {
      ++without_time_;
      return absl::OkStatus();
    }
    if (phase == 'X') return AddComplete(event, *time);
    if (phase == 'C') return AddCounters(event, *time);
    return AddEdge(event, phase, *time);
  }

  Recording Finish(ParseSummary summary) && {
    PairEdges();
    recording_.whole_times = std::all_of(
        recording_.slices.begin(), recording_.slices.end(),
        [](const Slice& slice) {
          return slice.start % 1000 == 0 && slice.duration % 1000 == 0;
        });
    recording_.events = summary.events;
    recording_.cut = summary.cut;
    recording_.warnings = std::move(summary.warnings);
    Warn(without_time_, "without a \"ts\" in microseconds");
    Warn(without_duration_, "without a \"dur\" of zero or more");
    Warn(without_position_, "on the qread track without a time or a position");
    Warn(unpaired_, "with a begin and no end, or an end and no begin");
    Warn(unknown_phase_, "of a phase (\"ph\") that fleetprof does not read");
    return std::move(recording_);
  }

 private:
  void Warn(uint64_t count, absl::string_view what) {
    if (count == 0) return;
    recording_.warnings.push_back(
        absl::StrCat("skipped ", Counted(count, "event"), " ", what));
  }

  absl::Status CountKept() {
    if (++kept_ <= kMaxEvents) return absl::OkStatus();
    return Invalid("the trace has more than the limit of ",
                   FormatCount(kMaxEvents),
                   " events; write fewer inferences to each file");
  }

  absl::StatusOr<uint32_t> ProcessOf(absl::string_view pid) {
    if (const auto known = processes_.Find({pid})) return *known;
    recording_.process_names.emplace_back();
    return processes_.Add({pid});
  }

  absl::StatusOr<uint32_t> TrackOf(const Event& event) {
    if (const auto known = tracks_.Find({event.pid, event.tid})) return *known;
    ASSIGN_OR_RETURN(const uint32_t process, ProcessOf(event.pid));
    recording_.tracks.push_back({.pid = std::string(event.pid),
                                 .tid = std::string(event.tid),
                                 .process = process});
    return tracks_.Add({event.pid, event.tid});
  }

  // Sets `kind` to that of the slice.
  absl::Status FindKind(const Event& event, bool async, uint32_t* kind) {
    // The type and index of a node follow from its name, but for the nameless
    // nodes of old files and the like-named ones of subgraphs.
    const bool node = event.cat == "Node";
    const absl::string_view op_type = node ? event.Argument("op_name") : "";
    const absl::string_view index = node ? event.Argument("node_index") : "";
    const absl::string_view launcher =
        event.cat == "Kernel" ? event.Argument("parent_name") : "";
    const TextIndex<6>::Key key = {event.name,
                                   event.cat,
                                   event.pid,
                                   event.tid,
                                   node ? op_type : launcher,
                                   async ? "async" : index};
    if (const auto known = kinds_.Find(key)) {
      *kind = *known;
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(*kind, kinds_.Add(key));
    SliceKind added = {.name = std::string(event.name),
                       .category = std::string(event.cat),
                       .async = async,
                       .op_type = std::string(op_type),
                       .launcher = std::string(launcher)};
    if (event.cat == "Api") added.launcher = LauncherOfShader(event.name);
    ASSIGN_OR_RETURN(added.track, TrackOf(event));
    if (node) added.provider = Shorten(event.Argument("provider"), 100);
    if (!absl::SimpleAtoi(index, &added.node_index)) added.node_index = -1;
    recording_.kinds.push_back(std::move(added));
    correlated_.push_back(IsCorrelated(event.cat));
    return absl::OkStatus();
  }

  void AddSlice(const Event& event, uint32_t kind, int64_t start,
                int64_t duration) {
    uint64_t correlation = 0;
    if (correlated_[kind] &&
        !absl::SimpleAtoi(event.Argument("correlation"), &correlation)) {
      correlation = 0;
    }
    // Address space costs nothing until it is written, and regrowing does.
    if (recording_.slices.size() == kManySlices) {
      recording_.slices.reserve(kMaxEvents);
    }
    recording_.slices.push_back(
        {start, duration, kind, static_cast<uint32_t>(correlation)});
  }

  absl::Status AddComplete(const Event& event, int64_t start) {
    const int64_t duration = ParseThousandths(event.dur).value_or(-1);
    if (duration < 0) {
      ++without_duration_;
      return absl::OkStatus();
    }
    uint32_t kind = 0;
    RETURN_IF_ERROR(FindKind(event, /*async=*/false, &kind));
    AddSlice(event, kind, start, duration);
    if (event.cat == "Node" && event.Argument("output_type_shape") == "[]") {
      recording_.barren_nodes.push_back(recording_.slices.back());
    }
    return CountKept();
  }

  // A slice takes its place when it opens, and its duration in PairEdges.
  absl::Status AddEdge(const Event& event, char phase, int64_t time) {
    const bool async = phase == 'b' || phase == 'e';
    Edge edge = {.time = time, .slice = kCloses};
    RETURN_IF_ERROR(FindKind(event, async, &edge.kind));
    edge.scope = async ? absl::HashOf(event.cat, event.id, event.pid)
                       : recording_.kinds[edge.kind].track;
    const bool opens = phase == 'B' || phase == 'b';
    if (opens) {
      edge.slice = recording_.slices.size();
      AddSlice(event, edge.kind, time, -1);
    }
    edges_.push_back(edge);
    return opens || ++closings_ > kMaxEvents ? CountKept() : absl::OkStatus();
  }

  bool Closes(const Edge& end, const Edge& begin) const {
    const SliceKind& given = recording_.kinds[end.kind];
    const SliceKind& open = recording_.kinds[begin.kind];
    return end.kind == begin.kind ||
           ((given.name.empty() || given.name == open.name) &&
            (given.category.empty() || given.category == open.category));
  }

  void PairEdges() {
    if (edges_.empty()) return;
    const auto earlier = [](const Edge& a, const Edge& b) {
      return a.time < b.time;
    };
    if (!std::is_sorted(edges_.begin(), edges_.end(), earlier)) {
      std::stable_sort(edges_.begin(), edges_.end(), earlier);
    }
    absl::flat_hash_map<uint64_t, std::vector<Edge>> stacks;
    for (const Edge& edge : edges_) {
      std::vector<Edge>& open = stacks[edge.scope];
      if (edge.slice != kCloses) {
        open.push_back(edge);
        continue;
      }
      const auto deepest = open.rbegin() + static_cast<ptrdiff_t>(std::min(
                                               open.size(), kMaxNesting));
      const auto begin =
          std::find_if(open.rbegin(), deepest,
                       [&](const Edge& other) { return Closes(edge, other); });
      if (begin == deepest || edge.time - begin->time > kMaxThousandths) {
        ++unpaired_;
        continue;
      }
      recording_.slices[begin->slice].duration = edge.time - begin->time;
      open.erase(std::next(begin).base());
      if (open.empty() && recording_.kinds[edge.kind].async) {
        stacks.erase(edge.scope);
      }
    }
    edges_ = {};
    unpaired_ += std::erase_if(recording_.slices, [](const Slice& slice) {
      return slice.duration < 0;
    });
  }

  absl::Status AddCounters(const Event& event, int64_t time) {
    for (const auto& [key, text] : event.args) {
      double value = 0;
      if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) continue;
      std::optional<uint32_t> series = series_.Find({event.name, key});
      if (!series.has_value()) {
        ASSIGN_OR_RETURN(series, series_.Add({event.name, key}));
        recording_.counters.push_back({absl::StrCat(event.name, " ", key), {}});
      }
      recording_.counters[*series].values.push_back({time, value});
      RETURN_IF_ERROR(CountKept());
    }
    return absl::OkStatus();
  }

  absl::Status AddMetadata(const Event& event) {
    const std::string name = Shorten(event.Argument("name"), 100);
    if (event.name == "process_name") {
      ASSIGN_OR_RETURN(const uint32_t process, ProcessOf(event.pid));
      recording_.process_names[process] = name;
    } else if (event.name == "thread_name") {
      ASSIGN_OR_RETURN(const uint32_t track, TrackOf(event));
      recording_.tracks[track].name = name;
    }
    return absl::OkStatus();
  }

  absl::Status AddPosition(const Event& event) {
    constexpr int64_t kWordBytes = 4;
    const int64_t time = ParseThousandths(event.ts).value_or(-1);
    const int64_t words =
        ParseThousandths(event.Argument("qread")).value_or(-1000) / 1000;
    if (time < 0 || words < 0 ||
        words > std::numeric_limits<uint32_t>::max() / kWordBytes) {
      ++without_position_;
      return absl::OkStatus();
    }
    recording_.positions.push_back({static_cast<uint64_t>(time / 1000),
                                    static_cast<uint32_t>(words * kWordBytes)});
    recording_.slices_before.push_back(recording_.slices.size());
    return CountKept();
  }

  Recording recording_;
  NameBudget names_;
  TextIndex<1> processes_{&names_};
  TextIndex<2> tracks_{&names_};
  TextIndex<6> kinds_{&names_};
  TextIndex<2> series_{&names_};
  std::vector<bool> correlated_;  // For each kind.
  std::vector<Edge> edges_;
  size_t kept_ = 0;
  size_t closings_ = 0;

  uint64_t without_time_ = 0;
  uint64_t without_duration_ = 0;
  uint64_t without_position_ = 0;
  uint64_t unpaired_ = 0;
  uint64_t unknown_phase_ = 0;
};

}  // namespace

absl::StatusOr<Recording> ReadRecording(ByteStream& stream,
                                        const ReadOptions& options) {
  Recorder recorder(options);
  ASSIGN_OR_RETURN(ParseSummary summary,
                   ParseEvents(stream, [&recorder](const Event& event) {
                     return recorder.Add(event);
                   }));
  return std::move(recorder).Finish(std::move(summary));
}

}  // namespace fleetprof::chrome
