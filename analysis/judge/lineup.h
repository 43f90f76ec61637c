#ifndef FLEETPROF_ANALYSIS_JUDGE_LINEUP_H_
#define FLEETPROF_ANALYSIS_JUDGE_LINEUP_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "analysis/judge/evidence.h"
#include "analysis/measure/case.h"
#include "analysis/stats/difference.h"

namespace fleetprof {

// The launches of one case on two sides in one row, the base's first.
class Lineup {
 public:
  struct Entry {
    const Launch& launch() const { return *of->launches[position]; }

    const Case* of = nullptr;
    uint32_t position = 0;  // Among the case's launches.
    uint32_t device = 0;    // Counted from 0.
    bool in_base = false;
  };

  Lineup() = default;
  // A side may be null. With `one_device`, the devices' names are passed over.
  Lineup(const Case* base, const Case* head, bool one_device);

  size_t size() const { return entries_.size(); }
  const Entry& operator[](size_t i) const { return entries_[i]; }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  size_t device_count() const { return device_count_; }

  // Only the launches that `kept` marks.
  Lineup Subset(const std::vector<bool>& kept) const;

  // Only the launches that are in pairs, which are then the samples, if those
  // are the better part of the evidence. Otherwise nothing.
  std::optional<Lineup> InPairs() const;
  size_t pair_count() const { return pairs_.size(); }
  // The places of each pair's launches: the base's and the head's.
  const std::vector<std::pair<size_t, size_t>>& pairs() const { return pairs_; }
  // Whether the pairs were made until they gave a verdict.
  bool sequential() const { return sequential_; }

  // One that suits every launch's sample.
  Axis AxisOf(absl::string_view metric) const;
  // Each launch's sample on an axis; NaN where it has none. The launches of a
  // pair that took turns are as far apart as they were in their median turn.
  std::vector<double> Places(absl::string_view metric, const Axis& axis) const;

  // `values` has one for each launch. NaN leaves a launch out.
  std::vector<DeviceSamples> ByDevice(absl::Span<const double> values) const;
  Difference Estimate(absl::Span<const double> values) const;

 private:
  std::vector<Entry> entries_;
  size_t device_count_ = 0;
  std::vector<std::pair<size_t, size_t>> pairs_;  // The base's and the head's.
  bool sequential_ = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_JUDGE_LINEUP_H_
