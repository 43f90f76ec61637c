#include "schema/npu/reader.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/npu/capture.h"
#include "schema/npu/counters.h"
#include "schema/npu/jobs.h"
#include "schema/npu/operators.h"
#include "schema/trace_builder.h"

namespace fleetprof {
namespace npu {
namespace {

// More than any Ethos-U has.
constexpr size_t kMaxDistinctPmuEvents = 256;
// Past this many counter samples, PMU events get one for each job.
constexpr size_t kMaxDetailedValues = kMaxEvents / 5;
constexpr size_t kU55Counters = 4;

// Makes a Trace of jobs.
class JobTrace {
 public:
  JobTrace(std::string model, std::optional<VelaDatabase> database)
      : model_(std::move(model)),
        total_key_(builder_.Intern(
            {.name = std::string(kNpuJob), .role = Role::kTotal})),
        operators_(std::move(database), &builder_) {
    builder_.trace().counters = {
        {.name = std::string(kNpuJobs)},
        {.name = std::string(kNpuCycles), .unit = RawUnit::kCycles},
        {.name = std::string(kQread), .unit = RawUnit::kBytes}};
  }

  const absl::Status& status() const { return status_; }
  bool empty() const { return builder_.block_index() == 0; }

  void Add(const Job& job) {
    if (status_.ok()) status_ = AddJob(job);
  }

  absl::StatusOr<Trace> Finish(std::vector<std::string> warnings) && {
    RETURN_IF_ERROR(status_);
    if (unended_ > 0) {
      warnings.push_back(Counted(unended_, "NPU job has", "NPU jobs have") +
                         " no last sample, and so no duration");
    }
    if (stream_ends_.size() > 1) {
      warnings.push_back(absl::StrCat(
          "the NPU jobs end at ", stream_ends_.size(),
          " different offsets, so they ran different command streams; their "
          "durations are pooled"));
    }
    if (most_readings_ > kU55Counters && !model_.empty() && model_ != "u85") {
      warnings.push_back(absl::StrCat("the samples have ", most_readings_,
                                      " counters, but a ", model_,
                                      " has 4; check --npu"));
    }
    builder_.trace().warnings = std::move(warnings);
    RETURN_IF_ERROR(operators_.Finish());
    return std::move(builder_).Finish();
  }

 private:
  static constexpr size_t kJobsCounter = 0;
  static constexpr size_t kCyclesCounter = 1;
  static constexpr size_t kQreadCounter = 2;

  absl::Status AddJob(const Job& job) {
    const Sample& last = job.samples.back();
    Put(kJobsCounter, last, 1);
    Put(kCyclesCounter, last, last.cycles);
    for (const Sample& sample : job.samples) {
      Put(kQreadCounter, sample, sample.qread);
    }
    absl::flat_hash_set<uint32_t> counted = {0};
    for (size_t i = 0; i < last.readings.size(); ++i) {
      if (counted.insert(last.readings[i].event).second) {
        RETURN_IF_ERROR(AddPmuCounter(job, i));
      }
    }
    if (values_ > kMaxEvents) {
      return Invalid("the samples hold more than the limit of ",
                     FormatCount(kMaxEvents),
                     " values; send them as several runs with "
                     "'fleetprof-agent monitor file --server'");
    }
    most_readings_ = std::max(most_readings_, last.readings.size());
    if (job.ended()) builder_.AddSpan({.key = total_key_}, start_, last.cycles);
    const JobResult split = operators_.Add(job, start_);
    if (last.finished() && !job.faulted() && split.method.empty()) {
      stream_ends_.insert(last.qread);
    }
    unended_ += job.ended() ? 0 : 1;
    start_ += last.cycles;
    return builder_.EndBlock(
        {.name = job.ended() ? "NPU job" : "Part of an NPU job",
         .method = split.method,
         .kind = job.ended() ? BlockKind::kInference : BlockKind::kOther,
         .failed = job.faulted()});
  }

  absl::Status AddPmuCounter(const Job& job, size_t reading) {
    const uint32_t event = job.samples.back().readings[reading].event;
    std::vector<Counter>& counters = builder_.trace().counters;
    const auto [entry, added] = counter_of_.try_emplace(event, counters.size());
    if (added) counters.push_back({.name = PmuEventName(model_, event)});
    if (counter_of_.size() > kMaxDistinctPmuEvents) {
      return Invalid("the samples count more than ", kMaxDistinctPmuEvents,
                     " different events, so they are not an Ethos-U's");
    }
    uint32_t before = 0;
    uint64_t increase = 0;
    for (const Sample& sample : job.samples) {
      increase += sample.readings[reading].count - before;  // Modulo 2^32.
      before = sample.readings[reading].count;
      if (values_ < kMaxDetailedValues || &sample == &job.samples.back()) {
        Put(entry->second, sample, std::exchange(increase, 0));
      }
    }
    return absl::OkStatus();
  }

  void Put(size_t counter, const Sample& when, uint64_t value) {
    ++values_;
    builder_.trace().counters[counter].samples.push_back(
        {.block = builder_.block_index(),
         .ticks = start_ + when.cycles,
         .value = static_cast<double>(value)});
  }

  const std::string model_;
  TraceBuilder builder_{kNpuSamplesFormatName, RawUnit::kCycles};
  const uint32_t total_key_;
  JobOperators operators_;
  absl::Status status_;
  absl::flat_hash_map<uint32_t, size_t> counter_of_;  // By PMU event.
  absl::flat_hash_set<uint32_t> stream_ends_;
  uint64_t start_ = 0;  // Of the next job.
  size_t values_ = 0;
  size_t unended_ = 0;
  size_t most_readings_ = 0;
};

// Records have no mark of their own, so they must hold an event that we know.
bool RecognisesSamples(absl::string_view head) {
  const CaptureKind kind = KindOfCapture(head);
  if (kind != CaptureKind::kRecords) return kind != CaptureKind::kUnknown;
  bool known = false;
  ReplayCapture(*OpenStream(Bytes(std::string(head)), head.size()),
                {.on_event = [&known](const event_recorder::Event& event) {
                  known = known || event.id == event_recorder::kInitEvent ||
                          ToSample(event).has_value();
                }});
  return known;
}

absl::StatusOr<Trace> ReadSamples(ByteStream& data,
                                  const ReadOptions& options) {
  ASSIGN_OR_RETURN(auto database, FindVelaDatabase(options.attachments));
  JobTrace trace(options.context.npu(), std::move(database));
  JobSplitter jobs([&trace](const Job& job) { trace.Add(job); });
  const Replay replay =
      ReplayCapture(data, {.on_event =
                               [&jobs](const event_recorder::Event& event) {
                                 if (event.id == event_recorder::kInitEvent)
                                   jobs.Cut();
                                 if (auto sample = ToSample(event)) {
                                   jobs.Add(*std::move(sample));
                                 }
                               },
                           .on_progress = [&trace] { return trace.status(); }});
  jobs.Cut();
  if (trace.empty()) {
    RETURN_IF_ERROR(replay.fault);
    return Invalid(
        "it holds Event Recorder events but no Ethos-U sample; check that the "
        "firmware's monitor is on while an inference runs");
  }
  std::vector<std::string> warnings =
      DescribeDamage(replay.counts, replay.trailing_bytes);
  if (!replay.fault.ok()) {
    warnings.push_back(absl::StrCat("kept the samples before a fault: ",
                                    replay.fault.message()));
  }
  return std::move(trace).Finish(std::move(warnings));
}

}  // namespace
}  // namespace npu

const Format kNpuSamplesFormat = {.recognises = npu::RecognisesSamples,
                                  .read_stream = npu::ReadSamples};

}  // namespace fleetprof
