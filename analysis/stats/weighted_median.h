#ifndef FLEETPROF_ANALYSIS_STATS_WEIGHTED_MEDIAN_H_
#define FLEETPROF_ANALYSIS_STATS_WEIGHTED_MEDIAN_H_

#include <vector>

#include "absl/types/span.h"

namespace fleetprof {

struct Weighted {
  double value = 0;
  double weight = 1;  // Above zero.
};

// The value with half of the weight on each side; the midpoint of two values if
// the half falls between them. `values` must not be empty.
double WeightedMedian(std::vector<Weighted> values);

// For each value, the weighted median of all the others, in O(n log n). There
// must be at least two.
std::vector<double> WeightedMediansOfOthers(absl::Span<const Weighted> values);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_STATS_WEIGHTED_MEDIAN_H_
