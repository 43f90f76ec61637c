#ifndef FLEETPROF_STORAGE_SQLITE_CONNECTION_H_
#define FLEETPROF_STORAGE_SQLITE_CONNECTION_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

struct sqlite3;
struct sqlite3_stmt;

// SQLite's C interface with ownership and statuses.
//
//   Rows rows = connection.Query("SELECT id FROM runs WHERE layout = ?", 7);
//   while (rows.Next()) Use(rows.Text(0));
//   return rows.status();
namespace fleetprof::sqlite {

// Binds as a BLOB; other strings bind as TEXT.
struct Blob {
  absl::string_view data;
};

class Connection;

// A running statement. What it was given must outlive it.
class Rows {
 public:
  Rows(Rows&& other) noexcept
      : connection_(other.connection_),
        statement_(std::exchange(other.statement_, nullptr)),
        status_(std::move(other.status_)) {}
  ~Rows();

  // False after the last row, or a failure.
  bool Next();
  const absl::Status& status() const { return status_; }

  // NULL reads as 0 or as empty. A view lasts until the next row.
  int64_t Integer(int column) const;
  absl::string_view Text(int column) const;

 private:
  friend class Connection;
  Rows(Connection* connection, const char* sql);

  void Bind(int index, int64_t value);
  void Bind(int index, absl::string_view text);
  void Bind(int index, Blob blob);
  void Check(int code);

  Connection* connection_;
  sqlite3_stmt* statement_ = nullptr;
  absl::Status status_;
};

// For one thread at a time.
class Connection {
 public:
  enum class Mode { kReadOnly, kReadWrite };

  // An empty `vfs` is SQLite's default.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(
      const std::string& path, Mode mode, const std::string& vfs = "");
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // `sql` is a literal: it is compiled once and known by its address. It must
  // not be running already.
  template <typename... Values>
  Rows Query(const char* sql, const Values&... values) {
    Rows rows(this, sql);
    [[maybe_unused]] int index = 0;
    (rows.Bind(++index, values), ...);
    return rows;
  }

  template <typename... Values>
  absl::Status Execute(const char* sql, const Values&... values) {
    Rows rows = Query(sql, values...);
    while (rows.Next()) {
    }
    return rows.status();
  }

  // The first column of the first row, or 0 if there is none.
  template <typename... Values>
  absl::StatusOr<int64_t> Integer(const char* sql, const Values&... values) {
    Rows rows = Query(sql, values...);
    if (rows.Next()) return rows.Integer(0);
    if (!rows.status().ok()) return rows.status();
    return 0;
  }

  // Several statements, without values.
  absl::Status Script(const std::string& sql);

  int64_t last_inserted() const;
  // Ends the open transaction, if any, without keeping its writes.
  void RollBack();

 private:
  friend class Rows;
  Connection(sqlite3* handle, std::string path)
      : handle_(handle), path_(std::move(path)) {}

  // DATA_LOSS for a damaged file, and otherwise UNAVAILABLE.
  absl::Status Failure(int code) const;

  sqlite3* const handle_;
  const std::string path_;
  absl::flat_hash_map<const void*, sqlite3_stmt*> statements_;
};

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_CONNECTION_H_
