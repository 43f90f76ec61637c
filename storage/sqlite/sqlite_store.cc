#include "storage/sqlite/sqlite_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/status.h"
#include "storage/blobs/blob_folder.h"
#include "storage/sql/engine.h"
#include "storage/sqlite/connection.h"
#include "storage/sqlite/restore.h"
#include "storage/sqlite/tables.h"

namespace fleetprof {
namespace sqlite {
namespace {

using sql::Access;

class Engine : public sql::Engine {
 public:
  Engine(std::string folder, std::string vfs)
      : folder_(std::move(folder)),
        vfs_(std::move(vfs)),
        path_(folder_ + "/" + kDatabaseFile),
        blobs_(folder_ + "/" + kArtifactFolder) {}

  // Opens the one connection that ever writes or checkpoints.
  absl::Status Open() {
    RETURN_IF_ERROR(MakeFolders(folder_ + "/" + kArtifactFolder));
    ASSIGN_OR_RETURN(writer_, Connection::Open(path_, Access::kWrite, vfs_));
    RETURN_IF_ERROR(writer_->Script(
        "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
        "PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 4096;"
        "PRAGMA journal_size_limit = 33554432"));
    RETURN_IF_ERROR(Migrate(*writer_, path_));
    // A server that was killed may have written a transaction and not synced
    // it. Its runs are about to be listed.
    RETURN_IF_ERROR(SyncFolder(folder_));
    if (absl::Status synced =
            writer_->Execute("PRAGMA wal_checkpoint(PASSIVE)");
        absl::IsDataLoss(synced)) {
      return synced;
    }
    // From here on, waiting for a reader would only hold up the runs.
    return writer_->Script("PRAGMA busy_timeout = 100");
  }

  absl::StatusOr<std::unique_ptr<sql::Connection>> Connect(
      Access access) override {
    // It is asked for once, since a connection to a file is never lost.
    if (access == Access::kWrite) return std::move(writer_);
    ASSIGN_OR_RETURN(auto reader, Connection::Open(path_, access, vfs_));
    // Queries must go on when the disk is full.
    RETURN_IF_ERROR(reader->Execute("PRAGMA temp_store = MEMORY"));
    return reader;
  }

  BlobStore& blobs() override { return blobs_; }

  absl::Status Shrink(sql::Committer& committer) override {
    int64_t free_pages = 0;
    const auto vacuum = [&](sql::Transaction& transaction) -> absl::Status {
      sql::Connection& connection = transaction.connection();
      RETURN_IF_ERROR(connection.Execute("PRAGMA incremental_vacuum(1024)"));
      ASSIGN_OR_RETURN(free_pages, connection.Integer("PRAGMA freelist_count"));
      return absl::OkStatus();
    };
    // A query in progress keeps the log as it is, until the next time.
    const auto empty_log = [&](sql::Connection& connection) {
      return free_pages > 0
                 ? absl::OkStatus()
                 : connection.Execute("PRAGMA wal_checkpoint(TRUNCATE)");
    };
    do {
      RETURN_IF_ERROR(committer.Run(vacuum, empty_log));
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
            "('builds', 'devices', 'edits', 'policy', 'tokens', "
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
    RETURN_IF_ERROR(MakeEmptyFolder(folder));
    const std::string path = folder + "/" + kDatabaseFile;
    // The database gets its name last, so a backup that has one is whole.
    const std::string unfinished = path + ".partial";
    ASSIGN_OR_RETURN(auto source, Connection::Open(path_, Access::kRead, vfs_));
    RETURN_IF_ERROR(source->Execute("VACUUM INTO ?1", unfinished));
    ASSIGN_OR_RETURN(source, Connection::Open(unfinished, Access::kRead));
    ASSIGN_OR_RETURN(const auto names,
                     source->Query("SELECT name FROM blobs").FirstColumn());
    ASSIGN_OR_RETURN(const int64_t runs,
                     source->Integer("SELECT count(*) FROM runs"));
    source.reset();
    RETURN_IF_ERROR(MakeFolders(folder + "/" + kArtifactFolder));
    BlobFolder copies(folder + "/" + kArtifactFolder);
    for (const std::string& text : names) {
      ASSIGN_OR_RETURN(const BlobName name, sql::ParseBlobName(text));
      RETURN_IF_ERROR(blobs_.CopyTo(copies, name));
    }
    ASSIGN_OR_RETURN(const Descriptor file, OpenFile(unfinished, O_RDONLY));
    if (fsync(file.get()) != 0 ||
        rename(unfinished.c_str(), path.c_str()) != 0) {
      return ErrnoStatus(path);
    }
    RETURN_IF_ERROR(SyncFolder(folder));
    return runs;
  }

 private:
  const std::string folder_;
  const std::string vfs_;
  const std::string path_;
  BlobFolder blobs_;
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
  RETURN_IF_ERROR(engine->Open());
  return sql::Store::Make(options, std::move(folder), std::move(engine), {});
}

}  // namespace fleetprof
