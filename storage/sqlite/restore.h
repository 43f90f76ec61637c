#ifndef FLEETPROF_STORAGE_SQLITE_RESTORE_H_
#define FLEETPROF_STORAGE_SQLITE_RESTORE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/blobs/blob_folder.h"
#include "storage/sqlite/connection.h"

// Backups of a SQLite store, and the way back.
namespace fleetprof::sqlite {

// Creates a folder. FAILED_PRECONDITION if there is one with anything in it.
absl::Status MakeEmptyFolder(const std::string& folder);

// As UpkeepStore::BackUp. `source` is not in a transaction.
absl::StatusOr<int64_t> BackUp(Connection& source, BlobFolder& blobs,
                               const std::string& folder);

// Copies a backup, which is left as it is, to a missing or empty data folder.
// If any of the backup is missing or damaged, that folder is left empty.
// With `revoked`, every valid token is revoked in the copy and named there.
absl::Status Restore(const std::string& backup, const std::string& folder,
                     std::vector<std::string>* revoked = nullptr);

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_RESTORE_H_
