#ifndef FLEETPROF_ANALYSIS_JUDGE_EVIDENCE_H_
#define FLEETPROF_ANALYSIS_JUDGE_EVIDENCE_H_

#include <cstdint>

#include "analysis/policy/policy.h"
#include "analysis/stats/difference.h"
#include "fleetprof/v1/compare.pb.h"

// From a difference to a verdict against a margin.
namespace fleetprof {

// The chance that an interval misses, and of any false alarm.
inline constexpr double kAlpha = 0.05;

// How values are laid out for statistics: as logarithms, so that a difference
// is a ratio, or as multiples of a typical value if some have none.
struct Axis {
  bool logarithmic() const { return unit == 0; }
  // A time that was rounded to nothing counts as half a tick.
  double Place(double value) const;
  double ValueAt(double place) const;
  // Between a change as a fraction and a distance on the axis.
  double Distance(double change) const;
  double ChangeAt(double distance) const;

  double tick = 0;  // The step in which values come.
  double unit = 0;  // The typical value; 0 for logarithms.
};

// The changes that do not matter, as distances towards the worse: from `low`,
// which is negative, to `high`.
struct Margin {
  explicit Margin(double fraction, Better better = Better::kLower,
                  const Axis& axis = {});
  // For a metric whose value in the base is `base`, in `unit`.
  Margin(const Rule& rule, double base, v1::Unit unit, const Axis& axis = {});

  double sign;  // 1 if a rise is for the worse, and else -1.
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

  static Evidence Of(const Difference& difference, const Axis& axis,
                     bool exact);

  // Whether there are enough samples for an interval and a p-value.
  bool sufficient() const;
  // Two-sided, at level `alpha`.
  Interval IntervalAt(double alpha) const;
  // The estimate as a distance towards the worse.
  double Worsening(const Margin& margin) const {
    return margin.sign * difference.estimate();
  }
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
  Axis axis;
};

inline double LogOfTime(double time, double tick) {
  return Axis{tick}.Place(time);
}

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_JUDGE_EVIDENCE_H_
