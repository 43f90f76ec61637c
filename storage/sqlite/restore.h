#ifndef FLEETPROF_STORAGE_SQLITE_RESTORE_H_
#define FLEETPROF_STORAGE_SQLITE_RESTORE_H_

#include <string>

#include "absl/status/status.h"

namespace fleetprof::sqlite {

// Creates a folder. FAILED_PRECONDITION if there is one with anything in it.
absl::Status MakeEmptyFolder(const std::string& folder);

// Copies a backup, which is left as it is, to a missing or empty data folder.
absl::Status Restore(const std::string& backup, const std::string& folder);

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_RESTORE_H_
