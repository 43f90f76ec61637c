#include "analysis/judge/evidence.h"

#include <algorithm>
#include <cmath>

namespace fleetprof {
namespace {

// Logarithms of equal times may differ by this much once they are averaged.
constexpr double kArithmeticError = 1e-12;
constexpr double kNarrowestTarget = 0.001;

}  // namespace

Margin::Margin(double fraction)
    : low(std::log1p(-std::min(fraction, 1.0)) - kArithmeticError),
      high(std::log1p(fraction) + kArithmeticError),
      limit(high) {}

Margin::Margin(const Rule& rule, double base, v1::Unit unit)
    : Margin(std::max(rule.margin, unit == v1::UNIT_NANOSECONDS
                                       ? rule.least_change_ns / base
                                       : 0)) {
  limit = std::max(high, Margin(rule.accepted).high);
}

Evidence Evidence::Of(const Difference& difference, double tick, bool exact) {
  const double shorter = std::exp(std::min(difference.base, difference.head));
  return {difference, std::log1p(tick / shorter), exact};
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
  if (estimate >= margin.low && estimate <= margin.limit) return 1;
  if (exact) return 0;
  return std::min(
      1.0, 2 * (estimate > 0 ? difference.PValueAbove(margin.limit + rounding)
                             : difference.PValueBelow(margin.low - rounding)));
}

v1::Verdict Evidence::VerdictAt(const Margin& margin,
                                double alarm_level) const {
  if (!sufficient()) return v1::VERDICT_INCONCLUSIVE;
  if (PValue(margin) < alarm_level) {
    return difference.estimate() > 0 ? v1::VERDICT_REGRESSED
                                     : v1::VERDICT_IMPROVED;
  }
  const auto [low, high] = IntervalAt(kAlpha);
  if (!(high <= margin.limit)) return v1::VERDICT_INCONCLUSIVE;
  return low >= margin.low && high <= margin.high ? v1::VERDICT_UNCHANGED
                                                  : v1::VERDICT_NO_WORSE;
}

uint32_t Evidence::LaunchesNeeded(const Margin& margin,
                                  double alarm_level) const {
  if (!difference.testable()) return kMinSamples - difference.samples;
  const double past = difference.estimate() - margin.limit;
  const double alpha = past > 0 ? alarm_level : kAlpha;
  // An estimate on the margin's edge would ask for launches without end. It
  // moves as they come in, so aim no lower than half the margin or interval.
  const double floor = std::min(std::max(margin.high, kNarrowestTarget),
                                difference.HalfWidth(alpha)) /
                       2;
  const uint32_t total =
      difference.SamplesFor(std::max(std::abs(past) - rounding, floor), alpha);
  return std::max(total, difference.samples + 1) - difference.samples;
}

v1::Change Evidence::ToChange(v1::Verdict verdict) const {
  v1::Change change;
  change.set_verdict(verdict);
  change.set_base(std::exp(difference.base));
  change.set_head(std::exp(difference.head));
  change.set_change(std::expm1(difference.estimate()));
  if (!sufficient()) return change;
  const auto [low, high] = IntervalAt(kAlpha);
  change.set_low(std::expm1(low));
  change.set_high(std::expm1(high));
  return change;
}

double LogOfTime(double time, double tick) {
  return std::log(time == 0 ? tick / 2 : time);
}

}  // namespace fleetprof
