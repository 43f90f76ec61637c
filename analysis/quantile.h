#ifndef FLEETPROF_ANALYSIS_QUANTILE_H_
#define FLEETPROF_ANALYSIS_QUANTILE_H_

#include <vector>

#include "absl/types/span.h"

namespace fleetprof {

// The quantile `q`, from 0 to 1, interpolated linearly as NumPy does by
// default. `sorted` must not be empty.
double Quantile(absl::Span<const double> sorted, double q);

// `values` must not be empty.
double Median(std::vector<double> values);
// The same with no copy. It changes their order.
double MedianInPlace(std::vector<double>& values);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_QUANTILE_H_
