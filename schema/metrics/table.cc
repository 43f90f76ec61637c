#include "schema/metrics/table.h"

#include <algorithm>
#include <array>

namespace fleetprof {
namespace {

constexpr double kMillisecond = 1e6;

constexpr Metric Primary(absl::string_view name, v1::Unit unit,
                         Better better = Better::kLower) {
  return {name, unit, better, true, kPrimaryMargin};
}

constexpr auto kMetrics = std::to_array<Metric>({
    Primary(kLatency, v1::UNIT_NANOSECONDS),
    Primary(kNpuCycles, v1::UNIT_CYCLES),
    Primary("decode_rate", v1::UNIT_PER_SECOND, Better::kHigher),
    Primary("prefill_rate", v1::UNIT_PER_SECOND, Better::kHigher),
    Primary("time_to_first_token", v1::UNIT_NANOSECONDS),
    {.name = "latency_mean",
     .follows_latency = true,
     .statistic_of = kLatency,
     .statistic = Metric::Statistic::kMean},
    {.name = kLatencyP90,
     .follows_latency = true,
     .statistic_of = kLatency,
     .statistic = Metric::Statistic::kP90},
    {.name = kFirstInference,
     .margin = 0.25,
     .least_change_ns = kMillisecond,
     .follows_latency = true},
    {.name = kLoad,
     .margin = 0.25,
     .least_change_ns = kMillisecond,
     .incidental = true},
    {.name = "energy", .unit = v1::UNIT_JOULES, .incidental = true},
    {.name = "peak_memory",
     .unit = v1::UNIT_BYTES,
     .margin = 0.05,
     .statistic = Metric::Statistic::kMaximum,
     .incidental = true},
    {.name = kProgramSize,
     .unit = v1::UNIT_BYTES,
     .margin = 0.05,
     .exact = true,
     .incidental = true},
    // It is part of `peak_memory`, and is there to explain a change in that.
    {.name = kPlannedMemory,
     .unit = v1::UNIT_BYTES,
     .better = Better::kUnknown,
     .margin = 0.05,
     .exact = true,
     .incidental = true},
});

}  // namespace

bool Metric::Takes(v1::Unit given) const {
  return given == unit ||
         (unit == v1::UNIT_NANOSECONDS && given == v1::UNIT_CYCLES);
}

absl::string_view Metric::ExampleUnit() const {
  switch (unit) {
    case v1::UNIT_NANOSECONDS:
      return "a time or cycles, such as ms";
    case v1::UNIT_BYTES:
      return "a size, such as MB";
    case v1::UNIT_JOULES:
      return "an energy, such as mJ";
    case v1::UNIT_PER_SECOND:
      return "a rate, such as tokens/s";
    default:
      return "cycles";
  }
}

absl::Span<const Metric> Metrics() { return kMetrics; }

const Metric* FindMetric(absl::string_view name) {
  const auto* found = std::ranges::find(kMetrics, name, &Metric::name);
  return found == kMetrics.end() ? nullptr : found;
}

}  // namespace fleetprof
