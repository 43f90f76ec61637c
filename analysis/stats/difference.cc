#include "analysis/stats/difference.h"

#include <algorithm>
#include <cmath>

#include "analysis/stats/distributions.h"

namespace fleetprof {
namespace {

// A sum of independent variances, with Welch and Satterthwaite's degrees of
// freedom.
class VarianceSum {
 public:
  void Add(double variance, double degrees) {
    if (degrees <= 0) return;
    sum_ += variance;
    spread_ += variance * variance / degrees;
  }
  void AddMeanOf(const Moments& values) {
    Add(values.variance() / values.count(), values.count() - 1.0);
  }

  double sum() const { return sum_; }
  double degrees() const { return spread_ > 0 ? sum_ * sum_ / spread_ : 1; }

 private:
  double sum_ = 0;
  double spread_ = 0;
};

Difference Unpaired(absl::Span<const DeviceSamples> devices) {
  Moments base;
  Moments head;
  for (const DeviceSamples& device : devices) {
    if (device.base.count() > 0) base.Add(device.base.mean());
    if (device.head.count() > 0) head.Add(device.head.mean());
  }
  if (base.count() == 0 || head.count() == 0) return {};
  VarianceSum variance;
  variance.AddMeanOf(base);
  variance.AddMeanOf(head);
  return {.method = Difference::Method::kUnpaired,
          .base = base.mean(),
          .head = head.mean(),
          .standard_error = std::sqrt(variance.sum()),
          .degrees = variance.degrees(),
          .samples = std::min(base.count(), head.count())};
}

Difference Paired(absl::Span<const DeviceSamples> devices) {
  Moments base;
  Moments differences;
  VarianceSum variance;
  PooledVariance pooled;
  uint32_t base_launches = 0;
  uint32_t head_launches = 0;
  uint32_t lone_launches = 0;
  for (const DeviceSamples& device : devices) {
    if (!device.shared()) continue;
    base.Add(device.base.mean());
    differences.Add(device.head.mean() - device.base.mean());
    base_launches += device.base.count();
    head_launches += device.head.count();
    for (const Moments* side : {&device.base, &device.head}) {
      variance.AddMeanOf(*side);
      pooled.Add(*side);
      if (side->count() == 1) ++lone_launches;
    }
  }
  const uint32_t count = differences.count();
  if (count == 0) return {};
  Difference result = {.base = base.mean(),
                       .head = base.mean() + differences.mean()};
  // With few repeats, the devices say more about the noise than they do.
  if (pooled.degrees() + 1 < count) {
    result.method = Difference::Method::kAcrossDevices;
    result.standard_error = std::sqrt(differences.variance() / count);
    result.degrees = count - 1;
    result.samples = count;
    return result;
  }
  // A device with one launch on a side borrows the others' variance.
  variance.Add(lone_launches * pooled.variance(), pooled.degrees());
  result.method = Difference::Method::kWithinDevices;
  result.standard_error = std::sqrt(variance.sum()) / count;
  // A lone launch that stalled shows only in how the devices disagree.
  if (lone_launches > 0 && count > 1) {
    result.standard_error = std::max(result.standard_error,
                                     std::sqrt(differences.variance() / count));
  }
  result.degrees = std::min<double>(variance.degrees(), pooled.degrees());
  result.samples = std::min(base_launches, head_launches);
  return result;
}

// Of the samples, over their number.
double SpreadOf(const Difference& difference) {
  return std::pow(difference.standard_error, 2) * (difference.samples - 1.0);
}

// Half of the two-sided p-value, which is 1 over the test's martingale.
double SequentialTail(double distance, const Difference& difference) {
  if (distance == 0) return 0.5;
  const double n = difference.samples;
  const double explained =
      distance * distance / (SpreadOf(difference) + (distance * distance));
  const double both =
      std::sqrt(n + 1) * std::pow(1 - (explained * n / (n + 1)), n / 2);
  const double tail = std::min(both, 1.0) / 2;
  return distance > 0 ? tail : 1 - tail;
}

double TailBeyond(double distance, const Difference& difference) {
  if (difference.sequential) return SequentialTail(distance, difference);
  if (difference.standard_error == 0) return distance > 0 ? 0 : 1;
  return StudentTail(distance / difference.standard_error, difference.degrees);
}

}  // namespace

double Difference::HalfWidth(double alpha) const {
  if (!sequential) return standard_error * StudentCritical(alpha / 2, degrees);
  const double n = samples;
  const double root = std::pow(alpha * alpha / (n + 1), 1 / n);
  const double room = (root * (n + 1)) - 1;
  return room > 0 ? std::sqrt(SpreadOf(*this) * (n + 1) * (1 - root) / room)
                  : INFINITY;
}

double Difference::PValueAbove(double bound) const {
  return TailBeyond(estimate() - bound, *this);
}

double Difference::PValueBelow(double bound) const {
  return TailBeyond(bound - estimate(), *this);
}

uint32_t Difference::SamplesFor(double half_width, double alpha) const {
  constexpr uint32_t kMostSamples = 1'000'000;
  uint32_t low = fewest_samples();
  uint32_t high = kMostSamples;
  while (low < high) {
    const uint32_t middle = (low + high) / 2;
    const double growth = static_cast<double>(middle) / samples;
    Difference grown = *this;
    grown.samples = middle;
    grown.standard_error /= std::sqrt(growth);
    grown.degrees = std::max(1.0, degrees * growth);
    if (grown.HalfWidth(alpha) <= half_width) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

Difference EstimateDifference(absl::Span<const DeviceSamples> devices) {
  const Difference paired = Paired(devices);
  if (paired.testable()) return paired;
  const Difference unpaired = Unpaired(devices);
  return unpaired.testable() || paired.samples == 0 ? unpaired : paired;
}

Difference EstimatePairs(const Moments& base, const Moments& differences) {
  const uint32_t count = differences.count();
  if (count == 0) return {};
  return {.method = Difference::Method::kPairs,
          .base = base.mean(),
          .head = base.mean() + differences.mean(),
          .standard_error = std::sqrt(differences.variance() / count),
          .degrees = count - 1.0,
          .samples = count};
}

Difference EstimateLevel(absl::Span<const Moments> devices) {
  Moments means;
  PooledVariance pooled;
  double reciprocals = 0;
  for (const Moments& device : devices) {
    if (device.count() == 0) continue;
    means.Add(device.mean());
    pooled.Add(device);
    reciprocals += 1.0 / device.count();
  }
  const uint32_t count = means.count();
  if (count == 0) return {};
  if (pooled.degrees() + 1 < count || pooled.degrees() + 1 < kMinSamples) {
    return {.method = Difference::Method::kAcrossDevices,
            .head = means.mean(),
            .standard_error = std::sqrt(means.variance() / count),
            .degrees = count - 1.0,
            .samples = count};
  }
  return {.method = Difference::Method::kWithinDevices,
          .head = means.mean(),
          .standard_error = std::sqrt(pooled.variance() * reciprocals) / count,
          .degrees = static_cast<double>(pooled.degrees()),
          .samples = pooled.degrees() + count};
}

}  // namespace fleetprof
