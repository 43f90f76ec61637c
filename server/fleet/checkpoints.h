#ifndef FLEETPROF_SERVER_FLEET_CHECKPOINTS_H_
#define FLEETPROF_SERVER_FLEET_CHECKPOINTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/regressions/update.h"
#include "server/fleet/launch_summaries.h"

namespace fleetprof {

// A branch as far as its records need it.
struct BranchState {
  stored::Checkpoint checkpoint;   // Empty while the branch is short.
  std::vector<CohortKey> cohorts;  // That its builds after that may have.
};

struct CheckpointBasis {
  const std::vector<v1::Regression>& records;
  const Policy& policy;
  const std::string& policy_text;
  size_t step = 8;  // Builds from one checkpoint to the next.
};

// Brings a branch's checkpoints up to between one and two steps before its
// latest build, and stores them. Earlier ones are kept at doubling distances,
// so a late run, or a build that moves, costs about as many builds as it is
// old. `strands` are the branch's.
absl::StatusOr<BranchState> CatchUp(LaunchSummaries& summaries,
                                    const std::vector<Strand>& strands,
                                    const CheckpointBasis& basis,
                                    const AliveCheck& alive);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_CHECKPOINTS_H_
