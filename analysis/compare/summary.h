#ifndef FLEETPROF_ANALYSIS_COMPARE_SUMMARY_H_
#define FLEETPROF_ANALYSIS_COMPARE_SUMMARY_H_

#include <string>

#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// An operator that accounts for less of a change does not explain it.
inline constexpr double kFairPart = 0.2;

// The verdict of a finished answer in a few sentences, of which the first names
// the sides, the worst case and its metric.
std::string SummarizeComparison(const v1::CompareResponse& answer,
                                const std::string& base,
                                const std::string& head);

// The operator that did most to slow a cell, with its module, if it did a fair
// part. Otherwise empty.
std::string OperatorToBlame(const v1::CompareResponse& answer, int cell);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_SUMMARY_H_
