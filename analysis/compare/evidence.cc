#include "analysis/compare/evidence.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace fleetprof {
namespace {

// Logarithms of equal times may differ by this much once they are averaged.
constexpr double kArithmeticError = 1e-12;
constexpr double kNarrowestTarget = 0.001;

}  // namespace

Margin::Margin(double fraction)
    : low(std::log1p(-fraction) - kArithmeticError),
      high(std::log1p(fraction) + kArithmeticError) {}

Lineup::Lineup(const Samples& base, const Samples& head)
    : base_count_(base.size()) {
  absl::flat_hash_map<absl::string_view, uint32_t> numbers;
  for (const Samples* side : {&base, &head}) {
    for (const LaunchSample& sample : *side) {
      samples_.push_back(&sample);
      devices_.push_back(
          numbers.try_emplace(sample.launch->device, numbers.size())
              .first->second);
    }
  }
  device_count_ = numbers.size();
}

Difference Lineup::Estimate(absl::Span<const double> values) const {
  std::vector<DeviceSamples> devices(device_count_);
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) continue;
    DeviceSamples& device = devices[devices_[i]];
    (in_base(i) ? device.base : device.head).Add(values[i]);
  }
  return EstimateDifference(devices);
}

bool Evidence::sufficient() const {
  return exact ? difference.samples > 0 : difference.testable();
}

Evidence::Interval Evidence::IntervalAt(double alpha) const {
  const double reach = exact ? 0 : difference.HalfWidth(alpha) + rounding;
  return {difference.estimate() - reach, difference.estimate() + reach};
}

double Evidence::PValue(const Margin& margin) const {
  const double estimate = difference.estimate();
  if (estimate >= margin.low && estimate <= margin.high) return 1;
  if (exact) return 0;
  return std::min(
      1.0, 2 * (estimate > 0 ? difference.PValueAbove(margin.high + rounding)
                             : difference.PValueBelow(margin.low - rounding)));
}

v1::Verdict Evidence::VerdictAt(const Margin& margin, double alpha) const {
  const auto [low, high] = IntervalAt(alpha);
  if (low > margin.high) return v1::VERDICT_REGRESSED;
  if (high < margin.low) return v1::VERDICT_IMPROVED;
  return low >= margin.low && high <= margin.high ? v1::VERDICT_UNCHANGED
                                                  : v1::VERDICT_INCONCLUSIVE;
}

uint32_t Evidence::LaunchesNeeded(const Margin& margin, double alpha) const {
  if (!difference.testable()) return kMinSamples - difference.samples;
  const double estimate = difference.estimate();
  const double to_edge = std::min(std::abs(estimate - margin.high),
                                  std::abs(estimate - margin.low));
  // An estimate on the margin's edge would ask for launches without end. It
  // moves as they come in, so aim no lower than half the margin or interval.
  const double floor = std::min(std::max(margin.high, kNarrowestTarget),
                                difference.HalfWidth(alpha)) /
                       2;
  const uint32_t total =
      difference.SamplesFor(std::max(to_edge - rounding, floor), alpha);
  return std::max(total, difference.samples + 1) - difference.samples;
}

double LogOfTime(double time, double tick) {
  return std::log(time == 0 ? tick / 2 : time);
}

Evidence WeighLaunches(const Lineup& lineup, double LaunchSample::* figure,
                       bool exact) {
  std::vector<double> logs(lineup.size());
  double coarsest = 0;
  for (size_t i = 0; i < lineup.size(); ++i) {
    const double tick = lineup[i].launch->tick;
    logs[i] = LogOfTime(lineup[i].*figure, tick);
    coarsest = std::max(coarsest, tick);
  }
  const Difference difference = lineup.Estimate(logs);
  const double shorter = std::exp(std::min(difference.base, difference.head));
  return {difference, std::log1p(coarsest / shorter), exact};
}

}  // namespace fleetprof
