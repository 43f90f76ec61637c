#include "analysis/measure/metrics.h"

#include <algorithm>
#include <array>

namespace fleetprof {
namespace {

using enum Metric::Dimension;
using enum Metric::Statistic;

constexpr double kMillisecond = 1e6;

constexpr auto kMetrics = std::to_array<Metric>({
    {.name = kLatency,
     .quantity = kLatency,
     .dimension = kTimeOrCycles,
     .primary = true,
     .margin = kPrimaryMargin},
    {.name = kNpuCycles,
     .quantity = kNpuCycles,
     .dimension = kCycles,
     .primary = true,
     .margin = kPrimaryMargin},
    {.name = "latency_mean",
     .quantity = kLatency,
     .statistic = kMean,
     .dimension = kTimeOrCycles,
     .follows_latency = true},
    {.name = kLatencyP90,
     .quantity = kLatency,
     .statistic = kP90,
     .dimension = kTimeOrCycles,
     .follows_latency = true},
    {.name = kFirstInference,
     .quantity = kFirstInference,
     .dimension = kTimeOrCycles,
     .margin = 0.25,
     .least_change_ns = kMillisecond,
     .follows_latency = true},
    {.name = kLoad,
     .quantity = kLoad,
     .dimension = kTimeOrCycles,
     .margin = 0.25,
     .least_change_ns = kMillisecond},
});

}  // namespace

absl::Span<const Metric> Metrics() { return kMetrics; }

const Metric* FindMetric(absl::string_view name) {
  const auto* found = std::ranges::find(kMetrics, name, &Metric::name);
  return found == kMetrics.end() ? nullptr : found;
}

}  // namespace fleetprof
