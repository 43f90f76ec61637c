#ifndef FLEETPROF_ANALYSIS_MEASURE_METRICS_H_
#define FLEETPROF_ANALYSIS_MEASURE_METRICS_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

// The table of metrics. A metric is a statistic of one launch's readings of
// some quantity, with the terms on which it is judged by default.
namespace fleetprof {

// These are quantities, and the metrics that are their medians.
inline constexpr absl::string_view kLatency = "latency";  // In steady state.
inline constexpr absl::string_view kFirstInference = "first_inference";
inline constexpr absl::string_view kLoad = "load";
inline constexpr absl::string_view kNpuCycles = "npu_cycles";

inline constexpr absl::string_view kLatencyP90 = "latency_p90";

inline constexpr double kPrimaryMargin = 0.03;

struct Metric {
  enum class Statistic : uint8_t { kMedian, kMean, kP90 };
  // What a budget for it may be given in.
  enum class Dimension : uint8_t { kAny, kTimeOrCycles, kCycles };

  absl::string_view name;
  absl::string_view quantity;
  Statistic statistic = Statistic::kMedian;
  Dimension dimension = Dimension::kAny;
  bool primary = false;
  double margin = 0.1;
  double least_change_ns = 0;  // A smaller one never matters.
  // What `latency` may change by, this may too.
  bool follows_latency = false;
};

// In the order in which answers list them.
absl::Span<const Metric> Metrics();

// Null if the table has none of that name.
const Metric* FindMetric(absl::string_view name);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_METRICS_H_
