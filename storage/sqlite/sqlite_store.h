#ifndef FLEETPROF_STORAGE_SQLITE_SQLITE_STORE_H_
#define FLEETPROF_STORAGE_SQLITE_SQLITE_STORE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "storage/sql/options.h"
#include "storage/sql/store.h"

namespace fleetprof {

inline constexpr char kDatabaseFile[] = "fleetprof.db";
inline constexpr char kArtifactFolder[] = "artifacts";

// FAILED_PRECONDITION if another process has the folder open, or if a newer
// release wrote it. `vfs` names a SQLite VFS, for tests of failing disks.
absl::StatusOr<std::unique_ptr<sql::Store>> OpenSqliteStore(
    const StoreOptions& options, const std::string& vfs = "");

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_SQLITE_SQLITE_STORE_H_
