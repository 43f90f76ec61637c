#ifndef FLEETPROF_SERVER_FLEET_WINDOW_H_
#define FLEETPROF_SERVER_FLEET_WINDOW_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/history/history.h"
#include "analysis/policy/policy.h"
#include "storage/store.h"

namespace fleetprof {

// The cohorts of the latest builds of some strands. Finding them takes as long
// however many builds came before.
struct Window {
  // Of each strand, the last `builds` that `filter` allows, and its runs that
  // name no build. Those of pull requests that name no branch do not count.
  static absl::StatusOr<Window> Of(Store& store,
                                   const std::vector<Strand>& strands,
                                   const RunFilter& filter,
                                   const Policy& policy, size_t builds);

  std::vector<CohortKey> cohorts;  // Sorted.
  int64_t runs = 0;
  // As in History.
  std::map<StrandKey, uint32_t> unread_builds;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_WINDOW_H_
