#ifndef FLEETPROF_SCHEMA_METRICS_TABLE_H_
#define FLEETPROF_SCHEMA_METRICS_TABLE_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "schema/report.h"

// The table of metrics, with the terms on which each is judged by default. A
// launch's sample of one is the median of its readings, unless its row says
// otherwise. Any other name is a metric of the user's own.
namespace fleetprof {

inline constexpr absl::string_view kLatency = "latency";  // In steady state.
inline constexpr absl::string_view kLatencyP90 = "latency_p90";
inline constexpr absl::string_view kFirstInference = "first_inference";
inline constexpr absl::string_view kLoad = "load";
inline constexpr absl::string_view kNpuCycles = "npu_cycles";
inline constexpr absl::string_view kProgramSize = "program_size";
inline constexpr absl::string_view kPlannedMemory = "planned_memory";

inline constexpr double kPrimaryMargin = 0.03;

// The defaults are those of a metric of the user's own.
struct Metric {
  enum class Statistic : uint8_t { kMedian, kMean, kP90, kMaximum };

  // A time may also be in cycles.
  bool Takes(v1::Unit given) const;
  // For errors: "a time or cycles, such as ms".
  absl::string_view ExampleUnit() const;

  absl::string_view name;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  Better better = Better::kLower;
  bool primary = false;
  double margin = 0.1;
  double least_change_ns = 0;  // A smaller one never matters.
  // What `latency` may change by, this may too.
  bool follows_latency = false;
  // If set, its readings are those of this other metric.
  absl::string_view statistic_of;
  Statistic statistic = Statistic::kMedian;
  bool exact = false;       // It has no noise, so one launch is enough.
  bool incidental = false;  // A launch can have it and make no inference.
};

// In the order in which answers list them.
absl::Span<const Metric> Metrics();

// Null if the table has none of that name.
const Metric* FindMetric(absl::string_view name);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_METRICS_TABLE_H_
