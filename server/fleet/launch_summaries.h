#ifndef FLEETPROF_SERVER_FLEET_LAUNCH_SUMMARIES_H_
#define FLEETPROF_SERVER_FLEET_LAUNCH_SUMMARIES_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/alive.h"
#include "analysis/history/history.h"
#include "base/cache.h"
#include "server/fleet/extents.h"
#include "server/fleet/seal.h"
#include "storage/store.h"

namespace fleetprof {

// Gives the launches of cohorts: from the cache, else from the store's
// summaries, else from their runs, and then keeps them in both. Results are
// those of a plain scan. Safe to call from any thread.
class LaunchSummaries {
 public:
  // The runs of a smaller cohort are read about as fast as its summary.
  explicit LaunchSummaries(Store& store, int64_t least_stored_runs = 4)
      : store_(store), least_stored_runs_(least_stored_runs) {}

  // What `filter` selects of these cohorts. Its selector must have a variant.
  absl::StatusOr<History> Read(std::vector<CohortKey> cohorts,
                               const RunFilter& filter,
                               const AliveCheck& alive);

  // All that `filter` selects, from the runs themselves.
  absl::StatusOr<History> Scan(const RunFilter& filter,
                               const AliveCheck& alive);

  Store& store() const { return store_; }

 private:
  class Reading;

  struct Kept {
    Seal seal;
    std::shared_ptr<const Cohort> cohort;
  };

  Store& store_;
  const int64_t least_stored_runs_;
  Cache<Kept> cache_;  // By key and variant.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_LAUNCH_SUMMARIES_H_
