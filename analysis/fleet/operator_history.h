#ifndef FLEETPROF_ANALYSIS_FLEET_OPERATOR_HISTORY_H_
#define FLEETPROF_ANALYSIS_FLEET_OPERATOR_HISTORY_H_

#include "absl/status/statusor.h"
#include "analysis/fleet/history.h"
#include "analysis/run_view.h"
#include "fleetprof/v1/trend.pb.h"

namespace fleetprof {

// Whether the request is about operators and not whole inferences.
bool FollowsOperator(const v1::GetTrendRequest& request);

// A history whose medians are those of the self time, in one inference, of the
// operators that the request names. `runs` are those that it selects.
absl::StatusOr<History> ReadOperatorHistory(const v1::GetTrendRequest& request,
                                            const RunSource& runs,
                                            const ArtifactReader& artifacts,
                                            BuildCalendar calendar = {});

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_OPERATOR_HISTORY_H_
