#ifndef FLEETPROF_SERVER_FLEET_OPERATOR_SUMMARIES_H_
#define FLEETPROF_SERVER_FLEET_OPERATOR_SUMMARIES_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "base/cache.h"
#include "base/limits.h"
#include "server/fleet/operator_scan.h"
#include "server/fleet/seal.h"

namespace fleetprof {

struct DigestOptions {
  // Digests that one thread is making are packed when they take this much.
  size_t max_open_bytes = 24 * kMiB;
  // How many run numbers a thread reads at a time. More need fewer queries and
  // merges, but share the work less evenly.
  Sequence window = 1024;
  // A digest costs about as much to add as one run, and to store as two. So
  // selections whose cohorts have fewer runs than these on average are scanned,
  // and digests of fewer are only cached.
  int64_t least_runs = 2;
  int64_t least_stored_runs = 32;
};

// Answers `ops` from a digest of each cohort's operators, which it keeps in the
// cache and the store. Results are those of a plain scan. Safe to call from any
// thread.
class OperatorSummaries {
 public:
  explicit OperatorSummaries(Store& store, DigestOptions options = {})
      : store_(store), options_(options) {}

  // `filter` is the request's selection, and `request` must outlive the result.
  absl::StatusOr<OperatorPools> Pool(const v1::ListOperatorsRequest& request,
                                     const RunFilter& filter,
                                     const AliveCheck& alive);

 private:
  struct Kept {
    Seal seal;
    OperatorDigest digest;
  };

  // None if digests are of no use for the request.
  absl::StatusOr<Extents> CohortsFor(const v1::ListOperatorsRequest& request,
                                     const RunFilter& filter);
  // One of the cohort's present generation, or null.
  absl::StatusOr<std::shared_ptr<const Kept>> Find(const CohortKey& key,
                                                   const Extent& extent,
                                                   const std::string& variant);

  Store& store_;
  const DigestOptions options_;
  Cache<Kept> cache_;  // By key and variant.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_OPERATOR_SUMMARIES_H_
