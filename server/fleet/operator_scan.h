#ifndef FLEETPROF_SERVER_FLEET_OPERATOR_SCAN_H_
#define FLEETPROF_SERVER_FLEET_OPERATOR_SCAN_H_

#include <cstddef>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/alive.h"
#include "analysis/ops/digest.h"
#include "analysis/ops/pools.h"
#include "server/fleet/extents.h"
#include "storage/store.h"

// Scans of a store's durations, shared among a few threads. Callbacks are only
// called on the caller's thread.
namespace fleetprof {

// Pools the runs of `filter`. Fewer than `window` runs are not worth a thread.
absl::StatusOr<OperatorPools> ScanIntoPools(
    Store& store, const v1::ListOperatorsRequest& request,
    const RunFilter& filter, Sequence window, const AliveCheck& alive);

// A cohort whose digest lacks the runs after `after`.
struct DigestGap {
  CohortKey key;
  Extent extent;
  Sequence after = 0;
  OperatorDigest digest;
  int64_t runs_before = 0;  // That the digest had at first.
};

struct DigestScanOptions {  // As in DigestOptions.
  Sequence window = 0;
  size_t max_open_bytes = 0;
};

using DigestTaker = std::function<absl::Status(DigestGap&)>;

// Fills the gaps with the runs of `filter`, and gives away each digest as soon
// as it is whole.
absl::Status ScanIntoDigests(Store& store, const RunFilter& filter,
                             std::vector<DigestGap> gaps,
                             const DigestScanOptions& options,
                             const AliveCheck& alive, const DigestTaker& take);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_OPERATOR_SCAN_H_
