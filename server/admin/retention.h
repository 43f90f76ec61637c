#ifndef FLEETPROF_SERVER_ADMIN_RETENTION_H_
#define FLEETPROF_SERVER_ADMIN_RETENTION_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "analysis/selector.h"
#include "storage/store.h"

namespace fleetprof {

struct RetentionPolicy {
  absl::Duration max_age = absl::InfiniteDuration();  // Since receipt.
  uint64_t max_bytes = 0;      // The database and the artifacts; 0 is no limit.
  std::vector<Selector> pins;  // A run that matches any of them stays.
  absl::Duration interval = absl::Minutes(1);
};

// Deletes the runs that are too old, and then the oldest until the store is
// small enough. Asks `stopping` between steps. Gives the number deleted.
absl::StatusOr<size_t> ApplyRetention(Store& store,
                                      const RetentionPolicy& policy,
                                      absl::Time now,
                                      const std::function<bool()>& stopping);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_ADMIN_RETENTION_H_
