#ifndef FLEETPROF_ANALYSIS_OPS_SCAN_H_
#define FLEETPROF_ANALYSIS_OPS_SCAN_H_

#include "absl/status/statusor.h"
#include "analysis/ops/pools.h"
#include "analysis/run_view.h"

namespace fleetprof {

// Adds up the self time of every operator of `runs`. Names are looked at once
// for each layout, never for an event.
absl::StatusOr<OperatorPools> ScanOperators(
    const v1::ListOperatorsRequest& request, const RunSource& runs,
    const ArtifactReader& artifacts);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_OPS_SCAN_H_
