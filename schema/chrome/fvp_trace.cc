#include "schema/chrome/fvp_trace.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "schema/npu/counters.h"
#include "schema/trace_builder.h"
#include "schema/vela/attribution.h"
#include "schema/vela/database.h"

namespace fleetprof::chrome {
namespace {

uint64_t CyclesOf(int64_t thousandths) {
  return std::max<int64_t>(thousandths, 0) / 1000;
}

struct FvpJob {
  NpuJob npu;
  size_t first_slice = 0;  // The first that follows its start in the file.
  std::vector<uint32_t> slices;  // Its activity.
};

// QREAD only rises within a job. It rests at 0 between two, which is no part of
// either.
std::vector<FvpJob> SplitJobs(const Recording& recording) {
  const absl::Span<const StreamPosition> positions = recording.positions;
  std::vector<FvpJob> jobs;
  for (size_t begin = 0, end = 1; begin < positions.size(); begin = end++) {
    if (positions[begin].offset == 0) continue;
    while (end < positions.size() &&
           positions[end].offset >= positions[end - 1].offset) {
      ++end;
    }
    FvpJob job = {.npu = {.positions = positions.subspan(begin, end - begin)}};
    if (!jobs.empty()) {
      job.first_slice = recording.slices_before[begin];
      const uint64_t first = positions[begin].cycle;
      if (first > jobs.back().npu.positions.back().cycle) {
        job.npu.start = first - 1;
      }
    }
    jobs.push_back(std::move(job));
  }
  if (jobs.empty()) jobs.emplace_back();
  return jobs;
}

// By time if one clock runs through all jobs, and else by place in the file.
void AssignActivity(const Recording& recording, std::vector<FvpJob>* jobs) {
  const bool one_clock =
      std::adjacent_find(jobs->begin(), jobs->end(),
                         [](const FvpJob& job, const FvpJob& next) {
                           return next.npu.start <= job.npu.start;
                         }) == jobs->end();
  for (uint32_t i = 0; i < recording.slices.size(); ++i) {
    const uint64_t start = CyclesOf(recording.slices[i].start);
    const auto next = std::partition_point(
        jobs->begin() + 1, jobs->end(), [&](const FvpJob& job) {
          return one_clock ? job.npu.start <= start : job.first_slice <= i;
        });
    std::prev(next)->slices.push_back(i);
  }
}

// As a job's last operator does, it ends the cycle before its last position.
uint64_t JobCycles(const Recording& recording, const FvpJob& job) {
  if (!job.npu.positions.empty()) {
    const uint64_t last = job.npu.positions.back().cycle;
    return last > job.npu.start ? last - 1 - job.npu.start : 0;
  }
  int64_t end = 0;
  for (const Slice& slice : recording.slices) end = std::max(end, slice.end());
  return CyclesOf(end);
}

uint32_t LastOffset(const FvpJob& job) {
  return job.npu.positions.empty() ? 0 : job.npu.positions.back().offset;
}

std::vector<uint32_t> InternActivity(const Recording& recording,
                                     TraceBuilder* builder) {
  std::vector<uint32_t> keys;
  for (const SliceKind& kind : recording.kinds) {
    const Track& track = recording.tracks[kind.track];
    keys.push_back(
        builder->Intern({.name = kind.name.empty() ? track.tid : kind.name,
                         .role = Role::kMeasurement,
                         .track = absl::StrCat(track.pid, ": ", track.tid)}));
  }
  return keys;
}

// Numbers the lengths of command stream, by which jobs are told apart when no
// database does it. The last job of a cut trace has no length to go by.
absl::flat_hash_map<uint32_t, size_t> NumberStreams(
    const std::vector<FvpJob>& jobs, bool cut) {
  absl::flat_hash_map<uint32_t, size_t> numbers;
  for (size_t i = 0; i + (cut ? 1 : 0) < jobs.size(); ++i) {
    numbers.try_emplace(LastOffset(jobs[i]), numbers.size() + 1);
  }
  if (numbers.size() == 1) numbers.clear();
  return numbers;
}

}  // namespace

bool IsFvpRecording(const Recording& recording) {
  return !recording.positions.empty() ||
         std::any_of(recording.tracks.begin(), recording.tracks.end(),
                     [](const Track& track) {
                       return track.tid == "axi_enabled_cycles";
                     });
}

absl::StatusOr<Trace> BuildFvpTrace(const Recording& recording,
                                    const ReadOptions& options) {
  ASSIGN_OR_RETURN(std::optional<VelaDatabase> database,
                   FindVelaDatabase(options.attachments));
  TraceBuilder builder("fvp-trace", RawUnit::kCycles);
  Trace& trace = builder.trace();
  trace.warnings = recording.warnings;
  std::optional<OperatorAttribution> attribution;
  if (recording.positions.empty()) {
    trace.warnings.emplace_back(
        "the trace has no qread events, so its cycles cannot be split among "
        "operators");
  } else if (database.has_value()) {
    attribution.emplace(*std::move(database), /*sample_cycles=*/0, &builder);
  } else {
    trace.warnings.emplace_back(
        "for cycles per operator, attach Vela's debug database "
        "(MODEL_debug.xml)");
  }

  std::vector<FvpJob> jobs = SplitJobs(recording);
  AssignActivity(recording, &jobs);
  const auto streams = NumberStreams(jobs, recording.cut);
  const uint32_t total_key =
      builder.Intern({.name = std::string(npu::kNpuJob), .role = Role::kTotal});
  const std::vector<uint32_t> keys = InternActivity(recording, &builder);
  for (const FvpJob& job : jobs) {
    const size_t total = trace.durations.size();
    builder.AddSpan({.key = total_key}, job.npu.start,
                    JobCycles(recording, job));
    Block block = {.name = "Execute",
                   .kind = BlockKind::kInference,
                   .failed = recording.cut && &job == &jobs.back()};
    const JobResult result =
        attribution ? attribution->AddJob(job.npu) : JobResult();
    if (result.fits) {
      block.method = result.method;
      block.failed = !result.finished;
      if (block.failed) trace.durations[total] = result.cycles;
    } else if (const auto stream = streams.find(LastOffset(job));
               stream != streams.end()) {
      block.method = absl::StrCat("job ", stream->second);
    }
    for (const uint32_t index : job.slices) {
      const Slice& slice = recording.slices[index];
      builder.AddSpan({.key = keys[slice.kind], .parent = 0},
                      CyclesOf(slice.start), CyclesOf(slice.duration));
    }
    RETURN_IF_ERROR(builder.EndBlock(std::move(block)));
  }
  if (attribution) RETURN_IF_ERROR(attribution->Finish());
  return std::move(builder).Finish();
}

}  // namespace fleetprof::chrome
