#ifndef FLEETPROF_SERVER_FLEET_OPERATOR_SCAN_H_
#define FLEETPROF_SERVER_FLEET_OPERATOR_SCAN_H_

#include <cstddef>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/ops/digest.h"
#include "analysis/ops/pools.h"
#include "server/fleet/catalog.h"
#include "storage/store.h"

// Scans of a store's durations, shared among a few threads. Callbacks are only
// called on the caller's thread.
namespace fleetprof {

// Pools the runs of `filter`. Fewer than `window` runs are not worth a thread.
absl::StatusOr<OperatorPools> ScanIntoPools(
    Store& store, const v1::ListOperatorsRequest& request,
    const RunFilter& filter, Sequence window, const AliveCheck& alive);

// A slice whose digest lacks the runs after `after`.
struct DigestGap {
  const Slice* slice = nullptr;
  Sequence after = 0;
  OperatorDigest digest;
};

struct DigestScanOptions {  // As in SummaryOptions.
  Sequence window = 0;
  size_t max_open_bytes = 0;
};

// Takes a slice's digest, which has its runs up to and with that number.
using DigestTaker =
    std::function<absl::Status(const Slice&, Sequence, OperatorDigest)>;

// Fills the gaps with the runs of `filter`, and gives away each digest as soon
// as it is whole.
absl::Status ScanIntoDigests(Store& store, const RunFilter& filter,
                             std::vector<DigestGap> gaps,
                             const DigestScanOptions& options,
                             const AliveCheck& alive, const DigestTaker& take);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_OPERATOR_SCAN_H_
