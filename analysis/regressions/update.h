#ifndef FLEETPROF_ANALYSIS_REGRESSIONS_UPDATE_H_
#define FLEETPROF_ANALYSIS_REGRESSIONS_UPDATE_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/alive.h"
#include "analysis/history/history.h"
#include "analysis/policy/policy.h"
#include "fleetprof/v1/regressions.pb.h"

// Keeps the records of regressions true to the runs. docs/regressions.md has
// the rules.
namespace fleetprof {

struct Watched {
  const History& history;  // Of the policy's watched branches.
  const BuildOrder& order;
  const Policy& policy;
  std::set<std::string> retired_devices;
};

// Judges every build again, and gives `records`, which are sorted by id, with
// what has changed and what is new. Doing it twice changes nothing more, so
// neither late runs nor other servers can double a record.
absl::StatusOr<std::vector<v1::Regression>> UpdateRegressions(
    std::vector<v1::Regression> records, const Watched& watched,
    const AliveCheck& alive);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_REGRESSIONS_UPDATE_H_
