#ifndef FLEETPROF_ANALYSIS_REGRESSIONS_UPDATE_H_
#define FLEETPROF_ANALYSIS_REGRESSIONS_UPDATE_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/alive.h"
#include "analysis/history/history.h"
#include "analysis/policy/policy.h"
#include "analysis/regressions/checkpoint.pb.h"
#include "fleetprof/v1/regressions.pb.h"

// Keeps the records of regressions true to the runs.
// docs/reference/regressions.md has the rules.
namespace fleetprof {

using Checkpoints = std::map<std::string, stored::Checkpoint>;  // By branch.

struct Watched {
  const History& history;  // Of the watched builds past the checkpoints.
  const BuildOrder& order;
  const Policy& policy;
  std::set<std::string> retired_devices;
  Checkpoints checkpoints;
};

// Judges the builds of the history, and gives `records`, which are sorted by
// id, with what has changed and what is new. Doing it twice changes nothing
// more, so neither late runs nor other servers can double a record.
absl::StatusOr<std::vector<v1::Regression>> UpdateRegressions(
    std::vector<v1::Regression> records, const Watched& watched,
    const AliveCheck& alive);

// The checkpoint that stands for one branch up to `last`, where the history
// ends. Records come out the same from it as from those builds.
absl::StatusOr<stored::Checkpoint> Settle(std::vector<v1::Regression> records,
                                          const Watched& watched,
                                          const BuildOrder::Place& last,
                                          const AliveCheck& alive);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_REGRESSIONS_UPDATE_H_
