#ifndef FLEETPROF_ANALYSIS_HISTORY_OPERATOR_HISTORY_H_
#define FLEETPROF_ANALYSIS_HISTORY_OPERATOR_HISTORY_H_

#include "absl/status/statusor.h"
#include "analysis/history/history.h"
#include "analysis/run_view.h"
#include "fleetprof/v1/trend.pb.h"

namespace fleetprof {

// Whether the request is about operators and not whole inferences.
bool FollowsOperator(const v1::GetTrendRequest& request);

// A history whose inferences take the self time of the operators that the
// request names. `runs` are those that it selects, and `order` has their
// builds.
absl::StatusOr<History> ReadOperatorHistory(const v1::GetTrendRequest& request,
                                            const RunSource& runs,
                                            const ArtifactReader& artifacts,
                                            const BuildOrder& order);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_OPERATOR_HISTORY_H_
