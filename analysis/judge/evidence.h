#ifndef FLEETPROF_ANALYSIS_JUDGE_EVIDENCE_H_
#define FLEETPROF_ANALYSIS_JUDGE_EVIDENCE_H_

#include <cstdint>

#include "analysis/policy/policy.h"
#include "analysis/stats/difference.h"
#include "fleetprof/v1/compare.pb.h"

// From a difference to a verdict against a margin. All sizes of change here are
// logarithms of ratios.
namespace fleetprof {

// The chance that an interval misses, and of any false alarm.
inline constexpr double kAlpha = 0.05;

// The changes that do not matter: from `low`, which is negative, to `high`.
struct Margin {
  explicit Margin(double fraction);
  // For a metric whose value in the base is `base`, in `unit`.
  Margin(const Rule& rule, double base, v1::Unit unit);

  double low;
  double high;
  double limit;  // The most that passes: above `high` if a change is accepted.
};

// What is known of one change.
struct Evidence {
  struct Interval {
    double low = 0;
    double high = 0;
  };

  // For values that come in steps of `tick`.
  static Evidence Of(const Difference& difference, double tick, bool exact);

  // Whether there are enough samples for an interval and a p-value.
  bool sufficient() const;
  // Two-sided, at level `alpha`.
  Interval IntervalAt(double alpha) const;
  // The p-value for "the change lies beyond the margin". It is below a level
  // just when the interval at that level does.
  double PValue(const Margin& margin) const;

  // REGRESSED and IMPROVED take an interval at `alarm_level`, which allows for
  // the other tests that were made. Passing takes the 95% interval.
  v1::Verdict VerdictAt(const Margin& margin, double alarm_level) const;
  // About how many more samples a side would give a verdict.
  uint32_t LaunchesNeeded(const Margin& margin, double alarm_level) const;
  // The figures, with the 95% interval.
  v1::Change ToChange(v1::Verdict verdict) const;

  Difference difference;
  // What rounding to the clock's ticks can add. No number of launches shrinks
  // it, since they may all round the same way.
  double rounding = 0;
  bool exact = false;  // The samples have no noise.
};

// A time that was rounded to nothing counts as half a tick.
double LogOfTime(double time, double tick);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_JUDGE_EVIDENCE_H_
