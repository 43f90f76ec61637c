#include "analysis/judge/evidence.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fleetprof {
namespace {

// Logarithms of equal times may differ by this much once they are averaged.
constexpr double kArithmeticError = 1e-12;
constexpr double kNarrowestTarget = 0.001;

}  // namespace

double Axis::Place(double value) const {
  if (!logarithmic()) return value / unit;
  return std::log(value == 0 ? tick / 2 : value);
}

double Axis::ValueAt(double place) const {
  return logarithmic() ? std::exp(place) : place * unit;
}

double Axis::Distance(double change) const {
  return logarithmic() ? std::log1p(std::max(change, -1.0)) : change;
}

double Axis::ChangeAt(double distance) const {
  return logarithmic() ? std::expm1(distance) : distance;
}

Margin::Margin(double fraction, Better better, const Axis& axis)
    : sign(better == Better::kHigher ? -1 : 1),
      low(sign * axis.Distance(-sign * fraction) - kArithmeticError),
      high(sign * axis.Distance(sign * fraction) + kArithmeticError),
      limit(high) {}

Margin::Margin(const Rule& rule, double base, v1::Unit unit, const Axis& axis)
    : Margin(std::max(rule.margin, unit == v1::UNIT_NANOSECONDS && base > 0
                                       ? rule.least_change_ns / base
                                       : 0),
             rule.better, axis) {
  limit = std::max(high, Margin(rule.accepted, rule.better, axis).high);
}

Evidence Evidence::Of(const Difference& difference, const Axis& axis,
                      bool exact) {
  const double typical =
      axis.logarithmic()
          ? axis.ValueAt(std::min(difference.base, difference.head))
          : axis.unit;
  return {difference, axis.Distance(axis.tick / typical), exact, axis};
}

bool Evidence::sufficient() const {
  return exact ? difference.samples > 0 : difference.testable();
}

Evidence::Interval Evidence::IntervalAt(double alpha) const {
  const double reach = exact ? 0 : difference.HalfWidth(alpha) + rounding;
  return {difference.estimate() - reach, difference.estimate() + reach};
}

double Evidence::PValue(const Margin& margin) const {
  Difference worsening = difference;
  if (margin.sign < 0) std::swap(worsening.base, worsening.head);
  const double estimate = worsening.estimate();
  if (estimate >= margin.low && estimate <= margin.limit) return 1;
  if (exact) return 0;
  return std::min(
      1.0, 2 * (estimate > 0 ? worsening.PValueAbove(margin.limit + rounding)
                             : worsening.PValueBelow(margin.low - rounding)));
}

v1::Verdict Evidence::VerdictAt(const Margin& margin,
                                double alarm_level) const {
  if (!sufficient()) return v1::VERDICT_INCONCLUSIVE;
  const double worsening = Worsening(margin);
  if (PValue(margin) < alarm_level) {
    return worsening > 0 ? v1::VERDICT_REGRESSED : v1::VERDICT_IMPROVED;
  }
  const double reach = IntervalAt(kAlpha).high - difference.estimate();
  if (!(worsening + reach <= margin.limit)) return v1::VERDICT_INCONCLUSIVE;
  return worsening - reach >= margin.low && worsening + reach <= margin.high
             ? v1::VERDICT_UNCHANGED
             : v1::VERDICT_NO_WORSE;
}

uint32_t Evidence::LaunchesNeeded(const Margin& margin,
                                  double alarm_level) const {
  if (!difference.testable()) {
    return difference.fewest_samples() - difference.samples;
  }
  const double past = Worsening(margin) - margin.limit;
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
  change.set_base(axis.ValueAt(difference.base));
  change.set_head(axis.ValueAt(difference.head));
  change.set_change(axis.ChangeAt(difference.estimate()));
  if (!sufficient()) return change;
  const auto [low, high] = IntervalAt(kAlpha);
  change.set_low(axis.ChangeAt(low));
  change.set_high(axis.ChangeAt(high));
  return change;
}

}  // namespace fleetprof
