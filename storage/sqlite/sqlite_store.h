#ifndef FLEETPROF_STORAGE_SQLITE_SQLITE_STORE_H_
#define FLEETPROF_STORAGE_SQLITE_SQLITE_STORE_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "storage/run_store.h"

namespace fleetprof {

inline constexpr char kDatabaseFile[] = "fleetprof.db";
inline constexpr char kArtifactFolder[] = "artifacts";

struct SqliteOptions {
  std::string folder;  // Created if it is missing.
  // Told how long each transaction took, its sync included.
  std::function<void(absl::Duration)> on_commit;
  std::string vfs;  // The name of a SQLite VFS, for tests of failing disks.
};

// FAILED_PRECONDITION if another process has the folder open, or if a newer
// release wrote it.
absl::StatusOr<std::unique_ptr<RunStore>> OpenSqliteStore(
    const SqliteOptions& options);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_SQLITE_SQLITE_STORE_H_
