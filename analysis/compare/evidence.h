#ifndef FLEETPROF_ANALYSIS_COMPARE_EVIDENCE_H_
#define FLEETPROF_ANALYSIS_COMPARE_EVIDENCE_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "analysis/launches/launches.h"
#include "analysis/stats/difference.h"
#include "fleetprof/v1/compare.pb.h"

// From two sides' samples to a verdict against a margin. All sizes of change
// here are logarithms of ratios.
namespace fleetprof {

// The chance that an interval misses, and the rate of false discoveries.
inline constexpr double kAlpha = 0.05;

using Samples = std::vector<LaunchSample>;

// The changes that do not matter: from `low`, which is negative, to `high`.
struct Margin {
  explicit Margin(double fraction);

  double low;
  double high;
};

// The launches of two sides in one row, the base's first, with their devices.
class Lineup {
 public:
  Lineup(const Samples& base, const Samples& head);

  size_t size() const { return samples_.size(); }
  const LaunchSample& operator[](size_t i) const { return *samples_[i]; }
  bool in_base(size_t i) const { return i < base_count_; }
  uint32_t device(size_t i) const { return devices_[i]; }  // Counted from 0.
  size_t device_count() const { return device_count_; }

  // `values` has one for each launch. NaN leaves a launch out.
  Difference Estimate(absl::Span<const double> values) const;

 private:
  std::vector<const LaunchSample*> samples_;
  std::vector<uint32_t> devices_;
  size_t base_count_;
  size_t device_count_ = 0;
};

// What is known of one change.
struct Evidence {
  struct Interval {
    double low = 0;
    double high = 0;
  };

  // Whether there are enough samples. All below but LaunchesNeeded need it.
  bool sufficient() const;
  // Two-sided, at level `alpha`.
  Interval IntervalAt(double alpha) const;
  // The p-value for "the change lies beyond the margin". It is below a level
  // just when the interval at that level does.
  double PValue(const Margin& margin) const;

  v1::Verdict VerdictAt(const Margin& margin, double alpha) const;
  // About how many more samples a side would give a verdict.
  uint32_t LaunchesNeeded(const Margin& margin, double alpha) const;

  Difference difference;
  // What rounding to the clock's ticks can add. No number of launches shrinks
  // it, since they may all round the same way.
  double rounding = 0;
  bool exact = false;  // The samples have no noise.
};

// A time that was rounded to nothing counts as half a tick.
double LogOfTime(double time, double tick);

// The evidence on one figure of each launch, such as &LaunchSample::median.
Evidence WeighLaunches(const Lineup& lineup, double LaunchSample::* figure,
                       bool exact);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_EVIDENCE_H_
