#ifndef FLEETPROF_STORAGE_SQL_UPKEEP_H_
#define FLEETPROF_STORAGE_SQL_UPKEEP_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "storage/artifact_store.h"
#include "storage/blobs/blob_store.h"
#include "storage/sql/committer.h"
#include "storage/sql/pool.h"

namespace fleetprof::sql {

// Removes runs, and what no run uses. It works in short transactions, so that
// runs are stored meanwhile, and any number of servers may do so at once.
class Upkeep {
 public:
  Upkeep(BlobStore& blobs, Committer& committer, Pool& readers)
      : blobs_(blobs), committer_(committer), readers_(readers) {}

  absl::Status Delete(absl::Span<const Sequence> runs);
  // As UpkeepStore::Reclaim, but for shrinking the database.
  absl::Status DropUnused(absl::Time forget_before);
  // As ArtifactStore::DropUnusedArtifacts.
  absl::StatusOr<UnusedArtifacts> DropWaiting(absl::Time uploaded_before,
                                              uint64_t wanted_bytes);
  // Removes the blobs that were begun before `begun_before` and never named.
  absl::Status Sweep(absl::Time begun_before);

 private:
  absl::Status RemoveReleased();
  absl::Status ReleaseOrphans(const std::vector<std::string>& blobs);

  BlobStore& blobs_;
  Committer& committer_;
  Pool& readers_;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_UPKEEP_H_
