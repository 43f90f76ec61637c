#ifndef FLEETPROF_ANALYSIS_OPS_OPS_H_
#define FLEETPROF_ANALYSIS_OPS_OPS_H_

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "fleetprof/v1/operators.pb.h"

namespace fleetprof {

class OperatorPools;

// Ranks operators by self time over `runs`, which must be those that the
// request selects. Memory grows with the rows and not with the runs;
// RESOURCE_EXHAUSTED if too many. docs/reference/fleet.md says what is pooled.
absl::StatusOr<v1::ListOperatorsResponse> ListOperators(
    const v1::ListOperatorsRequest& request, const RunSource& runs,
    const ArtifactReader& artifacts);

// For those who fill the pools themselves, the steps before and after.
absl::Status ValidateOperatorsRequest(const v1::ListOperatorsRequest& request);
v1::ListOperatorsResponse RankOperators(OperatorPools pools);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_OPS_OPS_H_
