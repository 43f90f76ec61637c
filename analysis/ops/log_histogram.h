#ifndef FLEETPROF_ANALYSIS_OPS_LOG_HISTOGRAM_H_
#define FLEETPROF_ANALYSIS_OPS_LOG_HISTOGRAM_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace fleetprof {

// A mergeable summary of numbers that are not negative. The count, the sum and
// the extremes are exact; quantiles are within 1/128 of exact.
//
// A value's bucket is the exponent and first six mantissa bits of its double,
// and only the powers of two between the extremes take memory.
class LogHistogram {
 public:
  // Adds value_at(0) to value_at(count - 1), and returns by how many bytes the
  // histogram grew. This is the inner loop of `ops`.
  template <typename Function>
  size_t AddEach(size_t count, Function value_at) {
    const uint64_t first = first_bucket_;
    const uint64_t size = bucket_count_;
    uint32_t* const counts = counts_.data();
    double sum = 0;
    double least = least_;
    double most = most_;
    bool missed = false;
    // With no call in this loop, its variables stay in registers.
    for (size_t i = 0; i < count; ++i) {
      const double value = value_at(i);
      sum += value;
      least = std::min(least, value);
      most = std::max(most, value);
      if (const uint64_t place = BucketOf(value) - first; place < size)
          [[likely]] {
        ++counts[place];
      } else {
        missed = true;
      }
    }
    count_ += count;
    sum_ += sum;
    least_ = least;
    most_ = most;

    size_t grown = 0;
    for (size_t i = 0; missed && i < count; ++i) {
      const double value = value_at(i);
      if (BucketOf(value) - first >= size) grown += CountOutside(value);
    }
    return grown;
  }

  void Merge(const LogHistogram& other);

  // Appends a compact form, for this release alone.
  void Pack(std::string* out) const;
  // Merges the packed histogram at the front of `packed`, and takes it off.
  // Returns by how many bytes this one grew.
  size_t MergePacked(absl::string_view* packed);

  uint64_t count() const { return count_; }
  double sum() const { return sum_; }
  // As fleetprof::Quantile. The histogram must not be empty.
  double Quantile(double q) const;

 private:
  static constexpr int kMantissaBits = 6;
  static constexpr int kShift =
      std::numeric_limits<double>::digits - 1 - kMantissaBits;

  static uint64_t BucketOf(double value) {
    return std::bit_cast<uint64_t>(value) >> kShift;
  }

  // Makes room for `bucket`, and returns how many bytes that took.
  size_t Cover(uint64_t bucket);
  // Counts a value for which there may be no room yet. Returns as Cover.
  size_t CountOutside(double value);
  double ValueAt(uint64_t rank) const;

  uint64_t first_bucket_ = 0;
  uint64_t bucket_count_ = 0;  // The size of `counts_`, without a division.
  std::vector<uint32_t> counts_;
  uint64_t zeros_ = 0;
  uint64_t count_ = 0;
  double sum_ = 0;
  double least_ = std::numeric_limits<double>::infinity();
  double most_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_OPS_LOG_HISTOGRAM_H_
