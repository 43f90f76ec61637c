#ifndef FLEETPROF_SERVER_FLEET_SUMMARIES_H_
#define FLEETPROF_SERVER_FLEET_SUMMARIES_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "analysis/history/history.h"
#include "analysis/ops/digest.h"
#include "analysis/ops/pools.h"
#include "base/limits.h"
#include "server/fleet/catalog.h"
#include "server/fleet/shelf.h"
#include "storage/store.h"

namespace fleetprof {

struct SummaryOptions {
  size_t max_digest_bytes = 256 * kMiB;
  size_t max_cohort_bytes = 256 * kMiB;
  // Digests that one thread is making are packed when they take this much.
  size_t max_open_bytes = 24 * kMiB;
  // How many run numbers a thread reads at a time. More need fewer queries and
  // merges, but share the work less evenly.
  Sequence window = 1024;
};

// A digest of the runs of one generation of a slice, up to and with `last`.
struct KeptDigest {
  uint64_t generation = 0;
  Sequence last = 0;
  std::shared_ptr<const OperatorDigest> digest;
};

// Reads a store for fleet answers, and keeps in memory what it read: a digest
// of operators for each slice, and the launches of each cohort. Results are
// those of a plain scan, since the catalog is asked each time what changed.
// Safe to call from any thread.
class Summaries {
 public:
  explicit Summaries(Store& store, SummaryOptions options = {})
      : store_(store), options_(options), catalog_(store) {}

  // `filter` is the request's selection, and `request` must outlive the result.
  absl::StatusOr<OperatorPools> PoolOperators(
      const v1::ListOperatorsRequest& request, const RunFilter& filter,
      const AliveCheck& alive);

  absl::StatusOr<History> ReadHistory(const RunFilter& filter,
                                      const AliveCheck& alive);

  Catalog& catalog() { return catalog_; }

 private:
  struct KeptCohort {
    std::pair<uint64_t, Sequence> version;
    std::shared_ptr<const Cohort> cohort;
  };

  // The matchers that a cohort's labels do not decide. Summaries are kept for
  // each variant, so there is none if they could take many values.
  static std::optional<std::string> VariantOf(const Selector& selector);

  Store& store_;
  const SummaryOptions options_;
  Catalog catalog_;
  Shelf<std::pair<SliceKey, std::string>, KeptDigest> digests_{
      options_.max_digest_bytes};
  Shelf<std::pair<CohortKey, std::string>, KeptCohort> cohorts_{
      options_.max_cohort_bytes};
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_SUMMARIES_H_
