#include "storage/sqlite/restore.h"

#include <filesystem>
#include <system_error>

#include "base/bytes.h"
#include "base/file.h"
#include "base/status.h"
#include "storage/blobs/blob_folder.h"
#include "storage/sqlite/sqlite_store.h"

namespace fleetprof::sqlite {

absl::Status MakeEmptyFolder(const std::string& folder) {
  RETURN_IF_ERROR(MakeFolders(folder));
  std::error_code error;
  if (std::filesystem::is_empty(folder, error)) return absl::OkStatus();
  if (error) return absl::ErrnoToStatus(error.value(), folder);
  return absl::FailedPreconditionError(
      folder +
      " is not empty, and nothing in it is overwritten; give a new folder");
}

absl::Status Restore(const std::string& backup, const std::string& folder) {
  const std::string database = backup + "/" + kDatabaseFile;
  std::error_code ignored;
  if (!std::filesystem::exists(database, ignored)) {
    return Invalid(backup, " is not a finished backup: it has no ",
                   kDatabaseFile);
  }
  if (std::filesystem::exists(database + "-wal", ignored)) {
    return Invalid(backup,
                   " is a data folder that is in use or was not "
                   "closed; make a backup of it with 'fleetprof admin backup'");
  }
  RETURN_IF_ERROR(MakeEmptyFolder(folder));
  RETURN_IF_ERROR(MakeFolders(folder + "/" + kArtifactFolder));
  BlobFolder from(backup + "/" + kArtifactFolder);
  BlobFolder to(folder + "/" + kArtifactFolder);
  const absl::Status copied =
      from.List([&](const BlobName& name) { return from.CopyTo(to, name); });
  // Not every way of moving a backup keeps an empty folder.
  if (!absl::IsNotFound(copied)) RETURN_IF_ERROR(copied);
  ASSIGN_OR_RETURN(const Bytes content, Bytes::Map(database));
  return WriteFileDurably(folder + "/" + kDatabaseFile, content.view());
}

}  // namespace fleetprof::sqlite
