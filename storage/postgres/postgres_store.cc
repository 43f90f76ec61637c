#include "storage/postgres/postgres_store.h"

#include <cstdio>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "storage/blobs/remote_blobs.h"
#include "storage/postgres/connection.h"
#include "storage/postgres/object_table.h"
#include "storage/postgres/tables.h"
#include "storage/s3/bucket.h"
#include "storage/sql/copy.h"
#include "storage/sql/engine.h"
#include "storage/sqlite/restore.h"
#include "storage/sqlite/sqlite_store.h"

namespace fleetprof {
namespace postgres {
namespace {

// Another server may be migrating a large database.
constexpr absl::Duration kMigrationPatience = absl::Hours(1);

class Engine : public sql::Engine {
 public:
  Engine(std::string url, std::unique_ptr<BlobStore> blobs)
      : url_(std::move(url)), blobs_(std::move(blobs)) {}

  absl::StatusOr<std::unique_ptr<sql::Connection>> Connect(
      sql::Access access) override {
    return Connection::Open(
        url_, access == sql::Access::kWrite
                  ? BeginWriting()
                  : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  }

  BlobStore& blobs() override { return *blobs_; }

  // PostgreSQL's own vacuum makes the space ready for new rows.
  absl::Status Shrink(sql::Committer&) override { return absl::OkStatus(); }

  void Measure(sql::Connection* connection, StoreSize* size) override {
    if (connection == nullptr) return;
    size->database_bytes =
        connection
            ->Integer(
                "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class "
                "WHERE relnamespace = 'fleetprof'::regnamespace AND "
                "relkind = 'r' AND relname != 'objects'")
            .value_or(0);
  }

  // Its files are its administrator's to check, with pg_amcheck.
  absl::StatusOr<std::vector<std::string>> Check(sql::Connection&) override {
    return std::vector<std::string>();
  }

  absl::StatusOr<int64_t> BackUp(sql::Store& store,
                                 const std::string& folder) override {
    RETURN_IF_ERROR(sqlite::MakeEmptyFolder(folder));
    const std::string unfinished = folder + "/partial";
    ASSIGN_OR_RETURN(auto backup, OpenSqliteStore({.folder = unfinished}));
    ASSIGN_OR_RETURN(const sql::CopyProgress done,
                     sql::Copy(store, *backup, [](const sql::CopyProgress&) {
                       return absl::OkStatus();
                     }));
    backup.reset();
    if (std::error_code unknown; std::filesystem::exists(
            unfinished + "/" + kDatabaseFile + "-wal", unknown)) {
      return absl::UnavailableError(folder +
                                    ": the backup could not be closed");
    }
    // The database gets its name last, so a backup that has one is whole.
    for (const char* name : {kArtifactFolder, kDatabaseFile}) {
      const std::string path = folder + "/" + name;
      if (rename((unfinished + "/" + name).c_str(), path.c_str()) != 0) {
        return ErrnoStatus(path);
      }
      RETURN_IF_ERROR(SyncFolder(folder));
    }
    std::error_code ignored;
    std::filesystem::remove_all(unfinished, ignored);
    return done.copied;
  }

 private:
  const std::string url_;
  const std::unique_ptr<BlobStore> blobs_;
};

// A copy of a database has its store's id, and would take the original's new
// blobs for orphans. So the bucket notes which database it serves. A standby is
// the same one by this measure, and so is any other copy of its files.
absl::Status ClaimBucket(Connection& connection, ObjectStore& bucket,
                         const std::string& place) {
  constexpr char kOwner[] = "database";
  ASSIGN_OR_RETURN(
      const int64_t cluster,
      connection.Integer("SELECT system_identifier FROM pg_control_system()"));
  ASSIGN_OR_RETURN(const int64_t database,
                   connection.Integer("SELECT oid::bigint FROM pg_database "
                                      "WHERE datname = current_database()"));
  const std::string ours = absl::StrCat(cluster, " ", database, "\n");
  const absl::StatusOr<std::string> owner = bucket.Get(kOwner);
  if (absl::IsNotFound(owner.status())) return bucket.Put(kOwner, ours);
  if (!owner.ok() || *owner == ours) return owner.status();
  return absl::FailedPreconditionError(absl::StrCat(
      "this database is a copy of the one that uses the bucket, and each would "
      "remove blobs that the other needs. Give it a copy of the bucket or, if "
      "it replaces the other, stop that one's servers. Then delete the object ",
      place, kOwner, " in the bucket that it is to use"));
}

// Opens the objects that the database was made with or, if it is new, these.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenObjects(
    Connection& connection, const std::string& url,
    const std::optional<s3::Location>& bucket) {
  sql::Rows format = connection.Query("SELECT store_id, blobs FROM format");
  if (!format.Next()) {
    RETURN_IF_ERROR(format.status());
    return absl::DataLossError("the database's table of its format is empty");
  }
  const bool is_new = format.Text(0).empty();
  const std::string store_id =
      is_new ? RandomId() : std::string(format.Text(0));
  const std::string kind = bucket ? "s3" : "postgres";
  if (is_new) {
    RETURN_IF_ERROR(connection.Execute(
        "UPDATE format SET store_id = ?1, blobs = ?2", store_id, kind));
  } else if (format.Text(1) != kind) {
    return absl::FailedPreconditionError(
        bucket ? "this database holds its own blobs, so it takes no bucket; "
                 "'fleetprof admin copy' can move its runs to one that does"
               : "this database keeps its blobs in a bucket; name it with "
                 "--blobs");
  }
  if (!bucket) return NewObjectTable(url);
  ASSIGN_OR_RETURN(auto objects, s3::OpenBucket(*bucket, store_id, is_new));
  RETURN_IF_ERROR(
      ClaimBucket(connection, *objects, bucket->prefix + store_id + "/"));
  return objects;
}

}  // namespace
}  // namespace postgres

absl::StatusOr<std::unique_ptr<sql::Store>> OpenPostgresStore(
    const std::string& url, const std::string& blobs,
    const StoreOptions& options) {
  std::optional<s3::Location> bucket;
  if (!blobs.empty()) {
    ASSIGN_OR_RETURN(bucket, s3::Location::From(blobs));
  }
  ASSIGN_OR_RETURN(
      const auto connection,
      postgres::Connection::Open(url, "BEGIN ISOLATION LEVEL READ COMMITTED",
                                 postgres::kMigrationPatience));
  ASSIGN_OR_RETURN(auto folder, sql::OwnFolder::Take(options.folder));
  // All in one transaction, so a first start that fails leaves nothing behind.
  RETURN_IF_ERROR(connection->Begin());
  RETURN_IF_ERROR(postgres::Migrate(*connection, options.must_exist));
  ASSIGN_OR_RETURN(auto objects,
                   postgres::OpenObjects(*connection, url, bucket));
  RETURN_IF_ERROR(connection->Commit());
  if (connection
          ->Integer("SELECT count(*) WHERE current_setting('fsync') = 'off'")
          .value_or(0) > 0) {
    LogWarning("PostgreSQL runs with fsync off, so power loss can lose runs");
  }
  auto engine = std::make_unique<postgres::Engine>(
      url, NewRemoteBlobs(std::move(objects), folder.scratch));
  return sql::Store::Make(options, std::move(folder), std::move(engine),
                          {.shared = true, .offloads = bucket.has_value()});
}

}  // namespace fleetprof
