#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <queue>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analysis/export/timeline.h"
#include "analysis/export/writers.h"
#include "base/limits.h"
#include "base/status.h"
#include "proto/values.h"
#include "rapidjson/stringbuffer.h"
#include "rapidjson/writer.h"

namespace fleetprof {
namespace {

// A span as Perfetto will draw it, in whole nanoseconds.
struct Slice {
  int64_t start = 0;
  int64_t end = 0;
  uint32_t rank = 0;  // Less than those of its children.
  uint32_t track = 0;
  uint32_t block = 0;
  uint32_t slot = 0;
  bool instant = false;  // A figure that has no length on the timeline.
};

// Far enough from overflow for two to be added.
int64_t WholeNanoseconds(double time) {
  return std::llround(std::clamp(time, 0.0, 4e18));
}

// Perfetto drops slices that partly overlap on a thread, so a track becomes as
// many threads as it needs. Slices must come in order of start, longest first.
class Threads {
 public:
  // Returns the thread, from 1. `preferred` is the parent's, or 0.
  uint32_t Place(const Slice& slice, uint32_t preferred) {
    if (preferred != 0 && threads_[preferred - 1].track == slice.track &&
        Nest(slice, &threads_[preferred - 1].open_ends)) {
      return preferred;
    }
    auto& by_end = busy_until_[slice.track];
    uint32_t thread = 0;
    if (!by_end.empty() && by_end.top().first <= slice.start) {
      thread = by_end.top().second;
      by_end.pop();
    } else {
      threads_.push_back({.track = slice.track});
      thread = threads_.size();
    }
    threads_[thread - 1].open_ends = {slice.end};
    by_end.emplace(slice.end, thread);
    return thread;
  }

  size_t size() const { return threads_.size(); }

 private:
  struct Thread {
    uint32_t track = 0;
    std::vector<int64_t> open_ends;  // Outermost first.
  };
  using Busy = std::pair<int64_t, uint32_t>;

  static bool Nest(const Slice& slice, std::vector<int64_t>* open_ends) {
    while (!open_ends->empty() && open_ends->back() <= slice.start &&
           open_ends->back() < slice.end) {
      open_ends->pop_back();
    }
    if (open_ends->empty() || open_ends->back() < slice.end ||
        open_ends->size() >= kMaxNesting) {
      return false;
    }
    if (slice.end > slice.start) open_ends->push_back(slice.end);
    return true;
  }

  std::vector<Thread> threads_;
  std::map<uint32_t,
           std::priority_queue<Busy, std::vector<Busy>, std::greater<>>>
      busy_until_;
};

class ChromeWriter {
 public:
  ChromeWriter(const ExportedRun& run, ExportJob* job)
      : run_(run),
        trace_(run.loaded.trace),
        timeline_(run.loaded),
        job_(*job),
        json_(buffer_) {}

  absl::Status Write() {
    json_.StartObject();
    json_.Key("traceEvents");
    json_.StartArray();
    WriteName("process_name", 0, Title());
    RETURN_IF_ERROR(WriteSlices());
    for (const Counter& counter : trace_.counters) {
      RETURN_IF_ERROR(WriteCounter(counter));
    }
    json_.EndArray();
    Text("displayTimeUnit", "ns");
    json_.Key("otherData");
    json_.StartObject();
    const Labels& labels = run_.loaded.run.labels();
    for (const auto& [name, value] :
         std::map<std::string, std::string>(labels.begin(), labels.end())) {
      Text(name.c_str(), value);
    }
    json_.EndObject();
    json_.EndObject();
    buffer_.Put('\n');
    return Flush(0);
  }

 private:
  std::string Title() {
    const v1::Run& run = run_.loaded.run;
    std::string title = FormatLabels(run.labels());
    if (title.empty()) title = run.source_name();
    if (title.empty()) title = run.id();
    if (timeline_.scale().unit != v1::UNIT_NANOSECONDS) {
      title += " (cycles, each drawn as 1 ns)";
      job_.warnings.emplace_back(
          "the run counts cycles at an unknown rate, so each is drawn as one "
          "nanosecond; give --clock-hz for real time");
    }
    return title;
  }

  uint32_t TrackOf(const EventKey& key, bool own_clock) {
    std::string name = key.track.empty() ? "host" : key.track;
    if (own_clock) {
      name = absl::StrCat(key.backend.empty() ? "delegate" : key.backend,
                          " (own clock: laid end to end)");
    }
    const auto [entry, added] =
        track_indices_.try_emplace(name, tracks_.size());
    if (added) tracks_.push_back(std::move(name));
    return entry->second;
  }

  void AddSlices(uint32_t block, std::vector<Slice>* slices) {
    const Layout& layout = run_.layout();
    const uint32_t first = layout.blocks[block].first_span;
    const Shape& shape = layout.shapes[layout.blocks[block].shape];
    // By parent, the time that events on another clock have taken so far.
    absl::flat_hash_map<int32_t, double> laid;
    for (const uint32_t slot : ParentsFirst(shape)) {
      const EventKey& key = layout.keys[shape[slot].key];
      const Scale scale = run_.ScaleFor(key.unit);
      const bool own_clock = !timeline_.Holds(key) &&
                             key.role != Role::kMeasurement &&
                             scale.unit == timeline_.scale().unit;
      const bool instant = !timeline_.Holds(key) && !own_clock;
      const double length = instant ? 0 : scale(trace_.durations[first + slot]);
      double start = timeline_.Start(first + slot);
      if (own_clock) {
        double& taken = laid[shape[slot].parent];
        start += std::exchange(taken, taken + length);
      }
      slices->push_back({.start = WholeNanoseconds(start),
                         .end = WholeNanoseconds(start + length),
                         .rank = static_cast<uint32_t>(slices->size()),
                         .track = TrackOf(key, own_clock),
                         .block = block,
                         .slot = slot,
                         .instant = instant});
    }
  }

  absl::Status WriteSlices() {
    const Layout& layout = run_.layout();
    std::vector<Slice> slices;
    slices.reserve(trace_.starts.size());
    for (uint32_t block = 0; block < layout.blocks.size(); ++block) {
      AddSlices(block, &slices);
    }
    std::sort(slices.begin(), slices.end(), [](const Slice& a, const Slice& b) {
      return std::tie(a.start, b.end, a.rank) <
             std::tie(b.start, a.end, b.rank);
    });
    Threads threads;
    std::vector<uint32_t> thread_of(slices.size());  // By span.
    for (const Slice& slice : slices) {
      const Block& block = layout.blocks[slice.block];
      const Slot& slot = layout.shapes[block.shape][slice.slot];
      const size_t known = threads.size();
      const uint32_t thread = threads.Place(
          slice,
          slot.parent < 0 ? 0 : thread_of[block.first_span + slot.parent]);
      thread_of[block.first_span + slice.slot] = thread;
      if (thread > known)
        WriteName("thread_name", thread, tracks_[slice.track]);
      WriteSlice(slice, slot.key, thread);
      RETURN_IF_ERROR(Flush(kChunkBytes));
    }
    return absl::OkStatus();
  }

  void WriteSlice(const Slice& slice, uint32_t k, uint32_t thread) {
    const EventKey& key = run_.layout().keys[k];
    const Block& block = run_.layout().blocks[slice.block];
    const EventNames& names = run_.NamesOf(slice.block, k);
    Begin(slice.instant ? "i" : "X", key.name.empty() ? "(unnamed)" : key.name,
          thread);
    Text("cat", block.name);
    Microseconds("ts", slice.start);
    if (!slice.instant) Microseconds("dur", slice.end - slice.start);
    json_.Key("args");
    json_.StartObject();
    if (slice.instant) {
      const Scale scale = run_.ScaleFor(key.unit);
      json_.Key("value");
      json_.Double(scale(trace_.durations[block.first_span + slice.slot]));
      Text("unit", UnitName(scale.unit));
    }
    if (key.role == Role::kTotal) {
      Integer("block", slice.block);
      Text("method", run_.facts[slice.block].method);
      Text("phase", run_.PhaseOf(slice.block));
    }
    if (key.chain >= 0) Integer("instruction_id", key.instruction);
    Text("operator", names.op);
    Text("shapes", absl::StrJoin(names.shapes, " "));
    Text("backend", run_.BackendOf(slice.block, k));
    Text("module", names.module);
    Text("source", names.source);
    json_.EndObject();
    json_.EndObject();
  }

  absl::Status WriteCounter(const Counter& counter) {
    const Scale scale = run_.ScaleFor(counter.unit);
    const std::string unit = UnitName(scale.unit);
    for (const CounterSample& sample : counter.samples) {
      const double value = sample.value * scale.factor;
      if (!std::isfinite(value)) continue;
      Begin("C", counter.name, 0);
      Microseconds("ts", WholeNanoseconds(timeline_.At(sample)));
      json_.Key("args");
      json_.StartObject();
      json_.Key(unit.c_str());
      json_.Double(value);
      json_.EndObject();
      json_.EndObject();
      RETURN_IF_ERROR(Flush(kChunkBytes));
    }
    return absl::OkStatus();
  }

  void WriteName(const char* what, uint32_t thread, absl::string_view name) {
    Begin("M", what, thread);
    json_.Key("args");
    json_.StartObject();
    Text("name", name);
    json_.EndObject();
    json_.EndObject();
  }

  // Opens an event. Thread 0 is the whole process.
  void Begin(const char* phase, absl::string_view name, uint32_t thread) {
    json_.StartObject();
    Text("ph", phase);
    Text("name", name);
    Integer("pid", 1);
    Integer("tid", std::max(thread, 1U));
  }

  // Empty text is left out.
  void Text(const char* name, absl::string_view text) {
    if (text.empty()) return;
    json_.Key(name);
    json_.String(text.data(), text.size());
  }

  void Integer(const char* name, int64_t value) {
    json_.Key(name);
    json_.Int64(value);
  }

  void Microseconds(const char* name, int64_t nanoseconds) {
    const std::string text =
        absl::StrCat(nanoseconds / 1000, ".",
                     absl::Dec(nanoseconds % 1000, absl::kZeroPad3));
    json_.Key(name);
    json_.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  }

  absl::Status Flush(size_t least_bytes) {
    if (buffer_.GetSize() < least_bytes) return absl::OkStatus();
    absl::Status status = job_.write({buffer_.GetString(), buffer_.GetSize()});
    buffer_.Clear();
    return status;
  }

  const ExportedRun& run_;
  const Trace& trace_;
  const Timeline timeline_;
  ExportJob& job_;
  std::vector<std::string> tracks_;
  absl::flat_hash_map<std::string, uint32_t> track_indices_;
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> json_;
};

}  // namespace

absl::Status WriteChromeTrace(const LoadedRun& loaded, ExportJob* job) {
  const ExportedRun run = ExportedRun::Of(loaded, &job->warnings);
  return ChromeWriter(run, job).Write();
}

}  // namespace fleetprof
