#include "analysis/ops/log_histogram.h"

#include <cmath>
#include <utility>

namespace fleetprof {

size_t LogHistogram::Cover(uint64_t bucket) {
  constexpr uint64_t kOctave = uint64_t{1} << kMantissaBits;
  const uint64_t octave = bucket / kOctave * kOctave;
  if (counts_.empty()) first_bucket_ = octave;
  const uint64_t first = std::min(first_bucket_, octave);
  const uint64_t end =
      std::max(first_bucket_ + bucket_count_, octave + kOctave);
  std::vector<uint32_t> wider(end - first);
  std::copy(counts_.begin(), counts_.end(),
            wider.data() + (first_bucket_ - first));
  const size_t added = wider.size() - counts_.size();
  counts_ = std::move(wider);
  first_bucket_ = first;
  bucket_count_ = counts_.size();
  return added * sizeof(uint32_t);
}

void LogHistogram::Merge(const LogHistogram& other) {
  if (!other.counts_.empty()) {
    Cover(other.first_bucket_);
    Cover(other.first_bucket_ + other.bucket_count_ - 1);
  }
  for (uint64_t i = 0; i < other.bucket_count_; ++i) {
    counts_[other.first_bucket_ - first_bucket_ + i] += other.counts_[i];
  }
  zeros_ += other.zeros_;
  count_ += other.count_;
  sum_ += other.sum_;
  least_ = std::min(least_, other.least_);
  most_ = std::max(most_, other.most_);
}

double LogHistogram::ValueAt(uint64_t rank) const {
  if (rank == 0 || rank < zeros_) return least_;
  if (rank + 1 >= count_) return most_;
  uint64_t seen = zeros_;
  for (uint64_t i = 0; i < bucket_count_; ++i) {
    seen += counts_[i];
    if (seen <= rank) continue;
    const uint64_t middle = (2 * (first_bucket_ + i) + 1) << (kShift - 1);
    return std::clamp(std::bit_cast<double>(middle), least_, most_);
  }
  return most_;
}

double LogHistogram::Quantile(double q) const {
  const double position = q * static_cast<double>(count_ - 1);
  const auto rank = static_cast<uint64_t>(position);
  return std::lerp(ValueAt(rank), ValueAt(rank + 1),
                   position - std::floor(position));
}

}  // namespace fleetprof
