#ifndef FLEETPROF_ANALYSIS_STATS_DIFFERENCE_H_
#define FLEETPROF_ANALYSIS_STATS_DIFFERENCE_H_

#include <cstdint>

#include "absl/types/span.h"

// The difference between two sides that were measured on some devices. Values
// are usually logarithms of launch medians, so that a difference is a ratio.
namespace fleetprof {

// Fewer samples a side than this give no interval.
inline constexpr uint32_t kMinSamples = 3;
// With fewer, a sequential 95% interval has no ends.
inline constexpr uint32_t kMinSequentialSamples = 5;

// The running mean and variance of a stream of numbers.
class Moments {
 public:
  void Add(double value) {
    const double step = value - mean_;
    mean_ += step / ++count_;
    squares_ += step * (value - mean_);
  }

  void Merge(const Moments& other) {
    if (other.count_ == 0) return;
    const double step = other.mean_ - mean_;
    const double share = 1.0 * other.count_ / (count_ + other.count_);
    mean_ += step * share;
    squares_ += other.squares_ + step * step * share * count_;
    count_ += other.count_;
  }

  uint32_t count() const { return count_; }
  double mean() const { return mean_; }
  // The sum of squared distances from the mean.
  double squares() const { return squares_; }
  // The unbiased variance; 0 with fewer than two values.
  double variance() const { return count_ < 2 ? 0 : squares_ / (count_ - 1); }

 private:
  uint32_t count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

// The variance within groups whose means may differ.
class PooledVariance {
 public:
  void Add(const Moments& group) {
    if (group.count() == 0) return;
    squares_ += group.squares();
    degrees_ += group.count() - 1;
  }

  uint32_t degrees() const { return degrees_; }
  double variance() const { return degrees_ == 0 ? 0 : squares_ / degrees_; }

 private:
  double squares_ = 0;
  uint32_t degrees_ = 0;
};

// One device's launches on each side. Either may be empty.
struct DeviceSamples {
  bool shared() const { return base.count() > 0 && head.count() > 0; }

  Moments base;
  Moments head;
};

struct Difference {
  enum class Method {
    kNone,           // A side has no sample.
    kWithinDevices,  // Per-device differences, with Welch's variance.
    kAcrossDevices,  // A paired t-test over devices.
    kUnpaired,       // Welch's t-test over the devices' means.
    kPairs,          // The differences within pairs of launches.
  };

  double estimate() const { return head - base; }
  uint32_t fewest_samples() const {
    return sequential ? kMinSequentialSamples : kMinSamples;
  }
  bool testable() const { return samples >= fewest_samples(); }

  // Half the width of the two-sided interval at level `alpha`, such as 0.05.
  // This and the p-values need `testable()`.
  double HalfWidth(double alpha) const;
  // The one-sided p-value for "the true difference is above `bound`".
  double PValueAbove(double bound) const;
  // The one-sided p-value for "the true difference is below `bound`".
  double PValueBelow(double bound) const;
  // About how many samples a side would bring HalfWidth down to `half_width`.
  uint32_t SamplesFor(double half_width, double alpha) const;

  Method method = Method::kNone;
  double base = 0;  // The mean of the devices' means.
  double head = 0;
  double standard_error = 0;
  double degrees = 0;  // Of freedom.
  // On the smaller side: launches, or devices if they are the samples.
  uint32_t samples = 0;
  // Sampling could stop at any look, so intervals and p-values hold at all
  // times at once: Wang and Ramdas's confidence sequence for a mean of unknown
  // variance. A half width may then be infinite.
  bool sequential = false;
};

// Pairs by device where that can give an interval, leaving out devices that one
// side lacks. Otherwise each device is one unpaired sample.
Difference EstimateDifference(absl::Span<const DeviceSamples> devices);

// From the base's value in each pair, and the head's less that.
Difference EstimatePairs(const Moments& base, const Moments& differences);

// One side's level, as a difference from 0: the mean of the devices' means.
Difference EstimateLevel(absl::Span<const Moments> devices);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_STATS_DIFFERENCE_H_
