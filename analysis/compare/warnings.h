#ifndef FLEETPROF_ANALYSIS_COMPARE_WARNINGS_H_
#define FLEETPROF_ANALYSIS_COMPARE_WARNINGS_H_

#include <string>
#include <vector>

#include "analysis/judge/judge.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// What was assumed or left out, and how the sides differ besides the build.
// `answer` has one finished cell for each ruling.
std::vector<std::string> WarnOfDifferences(const Judgement& judgement,
                                           const v1::CompareResponse& answer);

// The metrics of the user's own that the policy names and no case has.
std::vector<std::string> WarnOfIdleSettings(const Policy& policy,
                                            const v1::CompareResponse& answer);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_WARNINGS_H_
