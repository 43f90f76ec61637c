#ifndef FLEETPROF_STORAGE_SQLITE_CONNECTION_H_
#define FLEETPROF_STORAGE_SQLITE_CONNECTION_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "storage/sql/connection.h"

struct sqlite3;
struct sqlite3_stmt;

namespace fleetprof::sqlite {

// A query in progress keeps the log as it is, until the next time.
inline constexpr char kEmptyLog[] = "PRAGMA wal_checkpoint(TRUNCATE)";

// SQLite's C interface with ownership and statuses.
class Connection : public sql::Connection {
 public:
  // An empty `vfs` is SQLite's default.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(
      const std::string& path, sql::Access access, const std::string& vfs = "");
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override;

  absl::Status Begin() override;
  absl::Status Commit() override { return Execute("COMMIT"); }
  bool RollBack() override;
  absl::Status Script(const std::string& sql) override;

  const std::string& path() const { return path_; }
  // Gives the file room for every page that the database now has, those in the
  // log too. Returns their size.
  absl::StatusOr<int64_t> Allocate();

 protected:
  sql::Rows Start(const char* sql,
                  absl::Span<const sql::Value> values) override;
  sql::Rows StartAll(const char* sql, const sql::Batch& batch) override;

 private:
  class Cursor;

  Connection(sqlite3* handle, std::string path, sql::Access access)
      : handle_(handle), path_(std::move(path)), access_(access) {}

  // Runs the statement for each `width` of `values`.
  sql::Rows Run(const char* sql, absl::Span<const sql::Value> values,
                size_t width);
  absl::Status Failure(int code) const;

  sqlite3* const handle_;
  const std::string path_;
  const sql::Access access_;
  absl::flat_hash_map<const void*, sqlite3_stmt*> statements_;
};

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_CONNECTION_H_
