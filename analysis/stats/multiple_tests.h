#ifndef FLEETPROF_ANALYSIS_STATS_MULTIPLE_TESTS_H_
#define FLEETPROF_ANALYSIS_STATS_MULTIPLE_TESTS_H_

#include <vector>

#include "absl/types/span.h"

namespace fleetprof {

// The level at which Holm's procedure judges each test: a test is significant
// if its p-value is below its level. The chance of any false finding is then at
// most `alpha`.
std::vector<double> HolmLevels(absl::Span<const double> p_values, double alpha);

// Which tests the Benjamini-Hochberg procedure finds, at a false discovery rate
// of `rate`.
std::vector<bool> BenjaminiHochberg(absl::Span<const double> p_values,
                                    double rate);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_STATS_MULTIPLE_TESTS_H_
