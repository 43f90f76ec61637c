#include "storage/sql/own_folder.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "base/status.h"

namespace fleetprof::sql {

absl::StatusOr<OwnFolder> OwnFolder::Take(const std::string& path) {
  RETURN_IF_ERROR(MakeFolders(path));
  absl::StatusOr<Descriptor> lock = LockFile(path + "/lock");
  if (absl::IsFailedPrecondition(lock.status())) {
    return absl::FailedPreconditionError(
        path + " is in use by another fleetprof process");
  }
  RETURN_IF_ERROR(lock.status());
  OwnFolder folder = {*std::move(lock), path + "/scratch"};
  RETURN_IF_ERROR(MakeFolders(folder.scratch));
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.scratch, error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    std::filesystem::remove(entry->path(), ignored);
  }
  return folder;
}

}  // namespace fleetprof::sql
