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
  std::vector<RunFilter> Pinned() const;

  absl::Duration max_age = absl::InfiniteDuration();  // Since receipt.
  uint64_t max_bytes = 0;      // The database and the artifacts; 0 is no limit.
  std::vector<Selector> pins;  // A run that matches any of them stays.
  absl::Duration interval = absl::Minutes(1);
};

// What one pass deleted.
struct RetentionPass {
  uint64_t runs_by_age = 0;
  uint64_t runs_by_size = 0;
  uint64_t unused_artifacts = 0;
  // How far the store is still past its size, for what may not be deleted.
  uint64_t excess_bytes = 0;
  absl::Status status;  // The counts hold after a failure too.
};

// Keeps a store within a policy. For one thread at a time.
class Retention {
 public:
  // `stopping` is asked between steps.
  Retention(Store& store, RetentionPolicy policy,
            std::function<bool()> stopping);

  // Deletes the runs that are too old. Then, until the store is small enough:
  // artifacts that no run uses, runs that could not fit even alone, and the
  // oldest runs. It logs what it did.
  RetentionPass Apply(absl::Time now);

 private:
  struct Candidates;

  bool IsPinned(const v1::Run& run) const;
  // One step's worth of the oldest runs of `filter` that are not pinned.
  absl::StatusOr<Candidates> Oldest(const RunFilter& filter);
  // Frees all that costs no run, and gives what runs must still make way for.
  absl::StatusOr<uint64_t> Excess();
  absl::Status DeleteByAge();
  absl::Status DeleteOversized();
  absl::Status DeleteBySize();

  Store& store_;
  const RetentionPolicy policy_;
  const std::function<bool()> stopping_;
  Sequence sized_up_ = 0;  // No run up to here is oversized.
  absl::Time now_;         // This and the next are of the pass in progress.
  RetentionPass pass_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_ADMIN_RETENTION_H_
