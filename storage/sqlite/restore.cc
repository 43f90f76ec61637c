#include "storage/sqlite/restore.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <system_error>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/bytes.h"
#include "base/file.h"
#include "base/pieces.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"
#include "storage/sql/own_folder.h"
#include "storage/sql/tokens.h"
#include "storage/sql/values.h"
#include "storage/sqlite/sqlite_store.h"
#include "storage/sqlite/tables.h"

namespace fleetprof::sqlite {
namespace {

constexpr size_t kListedFaults = 10;

// The database gets its name last, so a copy that has one is whole.
std::string Unfinished(const std::string& folder) {
  return folder + "/" + kDatabaseFile + ".partial";
}

absl::StatusOr<std::vector<BlobName>> BlobsOf(Connection& database) {
  sql::Rows rows = database.Query("SELECT name FROM blobs");
  std::vector<BlobName> names;
  while (rows.Next()) {
    ASSIGN_OR_RETURN(names.emplace_back(), sql::ParseBlobName(rows.Text(0)));
  }
  RETURN_IF_ERROR(rows.status());
  return names;
}

absl::Status Finish(BlobFolder& blobs, const std::vector<BlobName>& names,
                    const std::string& folder) {
  RETURN_IF_ERROR(MakeFolders(folder + "/" + kArtifactFolder));
  BlobFolder copies(folder + "/" + kArtifactFolder);
  for (const BlobName& name : names)
    RETURN_IF_ERROR(blobs.CopyTo(copies, name));
  const std::string path = folder + "/" + kDatabaseFile;
  ASSIGN_OR_RETURN(const Descriptor file,
                   OpenFile(Unfinished(folder), O_RDONLY));
  if (fsync(file.get()) != 0 ||
      rename(Unfinished(folder).c_str(), path.c_str()) != 0) {
    return ErrnoStatus(path);
  }
  return SyncFolder(folder);
}

// Checks the copy at `path` of the database `original`, and gives its blobs.
absl::StatusOr<std::vector<BlobName>> CheckDatabase(
    const std::string& path, const std::string& original) {
  // Only a connection that may write leaves no log behind.
  ASSIGN_OR_RETURN(const auto database,
                   Connection::Open(path, sql::Access::kWrite));
  const auto check = database->Query("PRAGMA quick_check(1)").FirstColumn();
  if (absl::IsUnavailable(check.status())) return check.status();
  if (!check.ok() || *check != std::vector<std::string>{"ok"}) {
    return absl::DataLossError(original + " is damaged or cut short");
  }
  ASSIGN_OR_RETURN(const size_t version, ReadVersion(*database, original));
  if (version == 0) return absl::DataLossError(original + " is empty");
  return BlobsOf(*database);
}

absl::Status CheckBlobs(BlobFolder& blobs, const std::vector<BlobName>& names,
                        const std::string& folder) {
  std::vector<std::string> faults;
  for (const BlobName& name : names) {
    const absl::StatusOr<Bytes> content = blobs.Read(name);
    if (absl::IsNotFound(content.status())) {
      faults.push_back(name.ToString() + " is missing");
      continue;
    }
    RETURN_IF_ERROR(content.status());
    if (HashOf(*content) != name.sha256) {
      faults.push_back(name.ToString() + " is damaged");
    }
  }
  if (faults.empty()) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      folder, " lacks ", Counted(faults.size(), "file"),
      " that the backup needs:\n  ",
      absl::StrJoin(absl::MakeSpan(faults).subspan(0, kListedFaults), "\n  ")));
}

absl::Status RevokeTokens(const std::string& path,
                          std::vector<std::string>* revoked) {
  ASSIGN_OR_RETURN(const auto database,
                   Connection::Open(path, sql::Access::kWrite));
  ASSIGN_OR_RETURN(TokenChanges all, sql::ReadTokens(*database, /*mark=*/0));
  RETURN_IF_ERROR(database->Begin());
  for (auto& [sha256, token] : all.tokens) {
    if (token.has_revoke_time()) continue;
    *token.mutable_revoke_time() = ToTimestamp(absl::Now());
    RETURN_IF_ERROR(database->Execute(
        "UPDATE tokens SET valid_name = '', token = ?2 WHERE sha256 = ?1",
        sha256, sql::Blob{token.SerializeAsString()}));
    revoked->push_back(token.name());
  }
  return database->Commit();
}

absl::Status RestoreInto(const std::string& backup, const std::string& folder,
                         std::vector<std::string>* revoked) {
  const std::string database = backup + "/" + kDatabaseFile;
  ASSIGN_OR_RETURN(const Bytes content, Bytes::Map(database));
  RETURN_IF_ERROR(WriteFileDurably(Unfinished(folder), content.view()));
  ASSIGN_OR_RETURN(const auto names,
                   CheckDatabase(Unfinished(folder), database));
  const std::string artifacts = backup + "/" + kArtifactFolder;
  BlobFolder blobs(artifacts);
  RETURN_IF_ERROR(CheckBlobs(blobs, names, artifacts));
  if (revoked != nullptr) {
    RETURN_IF_ERROR(RevokeTokens(Unfinished(folder), revoked));
  }
  return Finish(blobs, names, folder);
}

}  // namespace

absl::Status MakeEmptyFolder(const std::string& folder) {
  RETURN_IF_ERROR(sql::MakePrivateFolder(folder));
  std::error_code error;
  if (std::filesystem::is_empty(folder, error)) return absl::OkStatus();
  if (error) return absl::ErrnoToStatus(error.value(), folder);
  return absl::FailedPreconditionError(
      folder +
      " is not empty, and nothing in it is overwritten; give a new folder");
}

absl::StatusOr<int64_t> BackUp(Connection& source, BlobFolder& blobs,
                               const std::string& folder) {
  RETURN_IF_ERROR(MakeEmptyFolder(folder));
  RETURN_IF_ERROR(source.Execute("VACUUM INTO ?1", Unfinished(folder)));
  ASSIGN_OR_RETURN(auto copy,
                   Connection::Open(Unfinished(folder), sql::Access::kRead));
  ASSIGN_OR_RETURN(const auto names, BlobsOf(*copy));
  ASSIGN_OR_RETURN(const int64_t runs,
                   copy->Integer("SELECT count(*) FROM runs"));
  copy.reset();
  RETURN_IF_ERROR(Finish(blobs, names, folder));
  return runs;
}

absl::Status Restore(const std::string& backup, const std::string& folder,
                     std::vector<std::string>* revoked) {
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
  absl::Status status = RestoreInto(backup, folder, revoked);
  if (!status.ok()) {
    for (const std::string& made :
         {Unfinished(folder), Unfinished(folder) + ".tmp",
          folder + "/" + kArtifactFolder}) {
      std::filesystem::remove_all(made, ignored);
    }
  }
  return status;
}

}  // namespace fleetprof::sqlite
