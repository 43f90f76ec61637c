#include "storage/sqlite/sqlite_store.h"

#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/status.h"
#include "storage/blobs/blob_folder.h"
#include "storage/sql/engine.h"
#include "storage/sqlite/connection.h"
#include "storage/sqlite/disk.h"
#include "storage/sqlite/restore.h"
#include "storage/sqlite/tables.h"

namespace fleetprof {
namespace sqlite {
namespace {

using sql::Access;

constexpr int64_t kPagesPerVacuum = 1024;

class Engine : public sql::Engine {
 public:
  Engine(std::string folder, std::string vfs)
      : folder_(std::move(folder)),
        vfs_(std::move(vfs)),
        path_(folder_ + "/" + kDatabaseFile),
        blobs_(folder_ + "/" + kArtifactFolder),
        disk_(folder_) {}

  ~Engine() override {
    writer_.reset();
    if (!scratch_copy_.empty()) unlink(scratch_copy_.c_str());
  }

  // Opens the one connection that ever writes or checkpoints.
  absl::Status Open(const StoreOptions& options, const std::string& scratch) {
    ASSIGN_OR_RETURN(writer_, Connection::Open(path_, Access::kWrite, vfs_));
    ASSIGN_OR_RETURN(const size_t version, ReadVersion(*writer_, path_));
    if (version == 0) RETURN_IF_ERROR(CheckMayCreate(options));
    if (options.keep_format && version < sql::MigrationSteps().size()) {
      path_ = scratch_copy_ = scratch + "/" + kDatabaseFile;
      RETURN_IF_ERROR(writer_->Execute("VACUUM INTO ?1", path_));
      ASSIGN_OR_RETURN(writer_, Connection::Open(path_, Access::kWrite, vfs_));
    }
    RETURN_IF_ERROR(MakeFolders(folder_ + "/" + kArtifactFolder));
    // Freed pages are cut off the file. Wiping them first would take as much
    // space in the log as they give back.
    RETURN_IF_ERROR(writer_->Script(
        "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
        "PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 4096;"
        "PRAGMA journal_size_limit = 33554432; PRAGMA secure_delete = FAST"));
    RETURN_IF_ERROR(Migrate(*writer_, path_));
    // A server that was killed may have written a transaction and not synced
    // it. Its runs are about to be listed.
    RETURN_IF_ERROR(SyncFolder(folder_));
    if (absl::Status synced =
            writer_->Execute("PRAGMA wal_checkpoint(PASSIVE)");
        absl::IsDataLoss(synced)) {
      return synced;
    }
    RETURN_IF_ERROR(disk_.Adopt(*writer_));
    // From here on, waiting for a reader would only hold up the runs.
    return writer_->Script("PRAGMA busy_timeout = 100");
  }

  absl::StatusOr<std::unique_ptr<sql::Connection>> Connect(
      Access access) override {
    // It is asked for once, since a connection to a file is never lost.
    if (access == Access::kWrite) return std::move(writer_);
    RETURN_IF_ERROR(disk_.Check());
    ASSIGN_OR_RETURN(auto reader, Connection::Open(path_, access, vfs_));
    // Queries must go on when the disk is full.
    RETURN_IF_ERROR(reader->Execute("PRAGMA temp_store = MEMORY"));
    return reader;
  }

  BlobStore& blobs() override { return blobs_; }
  sql::Disk* disk() override { return &disk_; }

  absl::Status Shrink(sql::Committer& committer) override {
    int64_t free_pages = 0;
    const auto vacuum = [&](sql::Transaction& transaction,
                            int64_t pages) -> absl::Status {
      sql::Connection& connection = transaction.connection();
      RETURN_IF_ERROR(connection.Script(
          absl::StrCat("PRAGMA incremental_vacuum(", pages, ")")));
      ASSIGN_OR_RETURN(free_pages, connection.Integer("PRAGMA freelist_count"));
      return absl::OkStatus();
    };
    const auto empty_log = [&](sql::Connection& connection) {
      return free_pages > 0 ? absl::OkStatus() : connection.Execute(kEmptyLog);
    };
    do {
      RETURN_IF_ERROR(committer.Free(kPagesPerVacuum, vacuum, empty_log));
    } while (free_pages > 0);
    return absl::OkStatus();
  }

  void Measure(sql::Connection* connection, StoreSize* size) override {
    std::error_code error;
    for (const std::string& file : {path_, path_ + "-wal"}) {
      const uintmax_t bytes = std::filesystem::file_size(file, error);
      if (!error) size->database_bytes += bytes;
    }
    if (connection != nullptr) {
      size->live_bytes =
          size->artifact_bytes +
          connection
              ->Integer(
                  "SELECT (page_count - freelist_count) * page_size FROM "
                  "pragma_page_count, pragma_freelist_count, pragma_page_size")
              .value_or(0);
    }
    const auto disk = std::filesystem::space(folder_, error);
    if (!error) {
      size->free_disk_bytes = disk.available;
      size->total_disk_bytes = disk.capacity;
    }
  }

  // Every table and index has a page at least.
  uint64_t FixedBytes(sql::Connection& connection) override {
    return connection
        .Integer(
            "SELECT (SELECT count(*) FROM sqlite_schema) * page_size + "
            "(SELECT sum(pgsize) FROM dbstat('main', 1) WHERE name IN "
            "('builds', 'commits', 'sqlite_autoindex_commits_1', 'devices', "
            "'policy', 'regressions', 'tokens', "
            "'write_probe')) FROM pragma_page_size")
        .value_or(0);
  }

  absl::StatusOr<std::vector<std::string>> Check(
      sql::Connection& connection) override {
    auto problems = connection.Query("PRAGMA integrity_check").FirstColumn();
    if (absl::IsDataLoss(problems.status())) {
      return std::vector{std::string(problems.status().message())};
    }
    if (problems.ok()) std::erase(*problems, "ok");
    return problems;
  }

  absl::StatusOr<int64_t> BackUp(sql::Store&,
                                 const std::string& folder) override {
    RETURN_IF_ERROR(disk_.Check());
    ASSIGN_OR_RETURN(const auto source,
                     Connection::Open(path_, Access::kRead, vfs_));
    return sqlite::BackUp(*source, blobs_, folder);
  }

 private:
  absl::Status CheckMayCreate(const StoreOptions& options) {
    if (options.must_exist) {
      return absl::NotFoundError(folder_ + " holds no store: its " +
                                 kDatabaseFile + " is empty");
    }
    // A new store would have no tokens, and remove these files as orphans.
    const absl::Status listed = blobs_.List([&](const BlobName&) {
      return absl::FailedPreconditionError(
          absl::StrCat(path_, " is missing or empty, though ", kArtifactFolder,
                       "/ has files; restore a backup, or give a new folder"));
    });
    return absl::IsNotFound(listed) ? absl::OkStatus() : listed;
  }

  const std::string folder_;
  const std::string vfs_;
  std::string path_;
  std::string scratch_copy_;  // Of an older store, if that is what is open.
  BlobFolder blobs_;
  Disk disk_;
  std::unique_ptr<Connection> writer_;
};

}  // namespace
}  // namespace sqlite

absl::StatusOr<std::unique_ptr<sql::Store>> OpenSqliteStore(
    const StoreOptions& options, const std::string& vfs) {
  if (options.must_exist &&
      access((options.folder + "/" + kDatabaseFile).c_str(), F_OK) != 0) {
    return absl::NotFoundError(options.folder + " holds no store: it has no " +
                               kDatabaseFile);
  }
  ASSIGN_OR_RETURN(auto folder, sql::OwnFolder::Take(options.folder));
  auto engine = std::make_unique<sqlite::Engine>(options.folder, vfs);
  RETURN_IF_ERROR(engine->Open(options, folder.scratch));
  return sql::Store::Make(options, std::move(folder), std::move(engine), {});
}

}  // namespace fleetprof
