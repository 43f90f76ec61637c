#ifndef FLEETPROF_SCHEMA_VELA_ATTRIBUTION_H_
#define FLEETPROF_SCHEMA_VELA_ATTRIBUTION_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "schema/trace_builder.h"
#include "schema/vela/database.h"

// Splits the cycles of Ethos-U jobs among a model's operators, going by how far
// the NPU had read its command stream at each moment.
//
//   ASSIGN_OR_RETURN(auto database, FindVelaDatabase(options.attachments));
//   OperatorAttribution attribution(*std::move(database), 0, &builder);
//   for (const NpuJob& job : jobs) {
//     builder.AddSpan({.key = total_key}, job.start, cycles);
//     const JobResult result = attribution.AddJob(job);
//     RETURN_IF_ERROR(builder.EndBlock({.method = result.method, ...}));
//   }
//   RETURN_IF_ERROR(attribution.Finish());
namespace fleetprof {

// The backend of the spans that OperatorAttribution makes.
inline constexpr char kEthosBackend[] = "ethos-u";

// The NPU's QREAD register at one moment.
struct StreamPosition {
  uint64_t cycle = 0;
  uint32_t offset = 0;  // In bytes.
};

// One pass through one command stream.
struct NpuJob {
  absl::Span<const StreamPosition> positions;  // In order of time.
  uint64_t start = 0;  // The cycle at which it began, as `positions` count.
  bool ended = false;  // The NPU itself said that it reached the stream's end.
};

struct GroupTime {
  uint32_t group = 0;  // In the stream.
  uint64_t cycles = 0;
};

struct StreamTimes {
  // In order. A finished group that is not listed took no cycles.
  std::vector<GroupTime> times;
  size_t finished_groups = 0;
  size_t exact_boundaries = 0;  // Those that a position fell on exactly.
};

// A group lasts from the end of the one before it until the cycle before the
// first position at or past its boundary.
StreamTimes TimeGroups(const CommandStream& stream, const NpuJob& job);

struct JobResult {
  bool fits = false;      // If not, it ran another model and got no spans.
  bool finished = false;  // It passed the end of its command stream.
  uint64_t cycles = 0;    // Of the groups that it finished.
  std::string method;     // "stream 2" if the model has several; else empty.
};

class OperatorAttribution {
 public:
  // `sample_cycles` is the usual number of cycles between two samples, or 0 if
  // every position was recorded, as a simulator does. `builder` must outlive
  // this.
  OperatorAttribution(VelaDatabase database, uint64_t sample_cycles,
                      TraceBuilder* builder);

  // Adds one span for each source operator to the builder's open block, under
  // its first span, the job's own. The spans are laid end to end from
  // `job.start + shift`, each with all of its operator's cycles.
  JobResult AddJob(const NpuJob& job, uint64_t shift = 0);

  // Adds warnings to the trace. Fails if the database fitted no job.
  absl::Status Finish();

 private:
  size_t ChooseStream(uint32_t end) const;
  // Why `job` cannot have run `stream`; empty if it can.
  std::string Misfit(const CommandStream& stream, const NpuJob& job,
                     uint32_t end, const StreamTimes& times) const;
  void AddSpans(size_t stream, const StreamTimes& times, uint64_t start);
  uint32_t KeyOf(int32_t source);

  const VelaDatabase database_;
  const uint64_t sample_cycles_;
  TraceBuilder& builder_;
  std::vector<std::vector<int32_t>> sources_;  // Listed for each stream.
  // These three have an entry for each source operator.
  std::vector<int64_t> keys_;
  std::vector<uint64_t> cycles_;
  std::vector<uint64_t> starts_;
  size_t next_stream_ = 0;

  size_t fitting_jobs_ = 0;
  size_t misfit_jobs_ = 0;
  std::string first_misfit_;
  size_t unfinished_jobs_ = 0;
  std::string first_unfinished_;
  bool inexact_ = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_VELA_ATTRIBUTION_H_
