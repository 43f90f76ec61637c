#ifndef FLEETPROF_STORAGE_SQLITE_UPKEEP_H_
#define FLEETPROF_STORAGE_SQLITE_UPKEEP_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "storage/artifact_folder.h"
#include "storage/sqlite/committer.h"

namespace fleetprof::sqlite {

// Deletion, reclaiming and backups, as RunStore describes them. Each works in
// short transactions, so that runs are stored meanwhile.
class Upkeep {
 public:
  Upkeep(Committer& committer, const ArtifactFolder& artifacts)
      : committer_(committer), artifacts_(artifacts) {}

  absl::Status Delete(const std::vector<Sequence>& runs)
      ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status Reclaim(absl::Time forget_before) ABSL_LOCKS_EXCLUDED(mu_);
  // `source` is a connection of its own to the store's database.
  absl::StatusOr<int64_t> BackUp(Connection& source, const std::string& folder)
      ABSL_LOCKS_EXCLUDED(mu_);

 private:
  using Hashes = absl::flat_hash_set<std::string>;

  absl::Status RemoveUnusedFiles(const Hashes& released);
  absl::Status ShrinkDatabase();

  Committer& committer_;
  const ArtifactFolder& artifacts_;
  // Held throughout, so that no file goes while a backup needs it.
  absl::Mutex mu_;
  // The artifacts and programs of deleted runs. These go at once if unused;
  // any other may have been uploaded for a run that is still to come.
  Hashes released_ ABSL_GUARDED_BY(mu_);
};

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_UPKEEP_H_
