#include "analysis/ops/log_histogram.h"

#include <array>
#include <cmath>
#include <cstring>
#include <utility>

namespace fleetprof {
namespace {

// Packed buckets come in groups that are added with a few vector instructions.
// A group is its number, and then its counts as bytes or, if the number has
// kWide, as they are. Empty groups are left out.
constexpr size_t kGroup = 16;
constexpr uint16_t kWide = 0x8000;
constexpr uint16_t kZeros = 0xfffe;  // Followed by their count.
constexpr uint16_t kEnd = 0xffff;

template <typename T>
void Put(const T& value, std::string* out) {
  out->append(reinterpret_cast<const char*>(&value), sizeof(value));
}

template <typename T>
T Take(const char** data) {
  T value;
  std::memcpy(&value, *data, sizeof(value));
  *data += sizeof(value);
  return value;
}

template <typename Count>
void AddGroup(const char** data, uint32_t* counts) {
  const auto group = Take<std::array<Count, kGroup>>(data);
  for (size_t i = 0; i < kGroup; ++i) counts[i] += group[i];
}

}  // namespace

size_t LogHistogram::Cover(uint64_t bucket) {
  if (bucket - first_bucket_ < bucket_count_) return 0;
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

size_t LogHistogram::CountOutside(double value) {
  if (value == 0) {
    ++zeros_;
    return 0;
  }
  const size_t grown = Cover(BucketOf(value));
  ++counts_[BucketOf(value) - first_bucket_];
  return grown;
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

void LogHistogram::Pack(std::string* out) const {
  Put(count_, out);
  Put(std::array{sum_, least_, most_}, out);
  if (zeros_ > 0) {
    Put(kZeros, out);
    Put(zeros_, out);
  }
  for (uint64_t at = 0; at < bucket_count_; at += kGroup) {
    std::array<uint32_t, kGroup> wide;
    std::memcpy(wide.data(), &counts_[at], sizeof(wide));
    uint32_t bits = 0;
    for (const uint32_t count : wide) bits |= count;
    if (bits == 0) continue;
    const auto number = static_cast<uint16_t>((first_bucket_ + at) / kGroup);
    if (bits > UINT8_MAX) {
      Put<uint16_t>(number | kWide, out);
      Put(wide, out);
      continue;
    }
    std::array<uint8_t, kGroup> narrow;
    std::copy(wide.begin(), wide.end(), narrow.begin());
    Put(number, out);
    Put(narrow, out);
  }
  Put(kEnd, out);
}

size_t LogHistogram::MergePacked(absl::string_view* packed) {
  const char* data = packed->data();
  count_ += Take<uint64_t>(&data);
  sum_ += Take<double>(&data);
  least_ = std::min(least_, Take<double>(&data));
  most_ = std::max(most_, Take<double>(&data));
  size_t grown = 0;
  for (auto number = Take<uint16_t>(&data); number != kEnd;
       number = Take<uint16_t>(&data)) {
    if (number == kZeros) {
      zeros_ += Take<uint64_t>(&data);
      continue;
    }
    const uint64_t bucket = (number % kWide) * kGroup;
    if (bucket - first_bucket_ >= bucket_count_) grown += Cover(bucket);
    uint32_t* const counts = &counts_[bucket - first_bucket_];
    if (number >= kWide) {
      AddGroup<uint32_t>(&data, counts);
    } else {
      AddGroup<uint8_t>(&data, counts);
    }
  }
  packed->remove_prefix(data - packed->data());
  return grown;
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
