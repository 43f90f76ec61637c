#include "storage/sql/own_folder.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "base/status.h"

namespace fleetprof::sql {

absl::Status MakePrivateFolder(const std::string& path) {
  namespace fs = std::filesystem;
  RETURN_IF_ERROR(MakeFolders(path));
  // One that is another user's, or everybody's like /tmp, stays as it is.
  std::error_code ignored;
  const fs::perms mode = fs::status(path, ignored).permissions();
  if (fs::is_empty(path, ignored) &&
      (mode & fs::perms::sticky_bit) == fs::perms::none) {
    fs::permissions(path, fs::perms::owner_all, ignored);
  }
  return absl::OkStatus();
}

absl::StatusOr<OwnFolder> OwnFolder::Take(const std::string& path) {
  RETURN_IF_ERROR(MakePrivateFolder(path));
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
