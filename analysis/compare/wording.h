#ifndef FLEETPROF_ANALYSIS_COMPARE_WORDING_H_
#define FLEETPROF_ANALYSIS_COMPARE_WORDING_H_

#include <string>
#include <vector>

#include "analysis/compare/cells.h"
#include "analysis/compare/compare.h"
#include "fleetprof/v1/compare.pb.h"

// The sentences of a comparison.
namespace fleetprof {

// What was assumed or left out, and how the sides differ besides the build.
// `answer` has one finished cell for each of `cells`.
std::vector<std::string> WarnOfDifferences(
    const std::vector<MatchedCell>& cells, const v1::CompareResponse& answer,
    const CompareOptions& options);

// The verdict of a finished answer in a few sentences.
std::string SummarizeComparison(const v1::CompareResponse& answer);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_WORDING_H_
