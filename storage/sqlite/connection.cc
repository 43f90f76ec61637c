#include "storage/sqlite/connection.h"

#include <sqlite3.h>

#include "absl/strings/str_cat.h"

namespace fleetprof::sqlite {
namespace {

// Waits are rare: only while a reader recovers or the writer resets the log.
constexpr int kBusyTimeoutMs = 5000;

// SQLite takes a null pointer for NULL.
const char* NeverNull(absl::string_view text) {
  return text.empty() ? "" : text.data();
}

}  // namespace

Rows::Rows(Connection* connection, const char* sql) : connection_(connection) {
  sqlite3_stmt*& compiled = connection->statements_[sql];
  if (compiled == nullptr) {
    Check(sqlite3_prepare_v3(connection->handle_, sql, -1,
                             SQLITE_PREPARE_PERSISTENT, &compiled, nullptr));
  }
  statement_ = compiled;
}

Rows::~Rows() { sqlite3_reset(statement_); }

void Rows::Check(int code) {
  if (code != SQLITE_OK && status_.ok()) status_ = connection_->Failure(code);
}

bool Rows::Next() {
  if (!status_.ok()) return false;
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) Check(code);
  return code == SQLITE_ROW;
}

int64_t Rows::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

absl::string_view Rows::Text(int column) const {
  const void* data = sqlite3_column_blob(statement_, column);
  return {static_cast<const char*>(data),
          static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Rows::Bind(int index, int64_t value) {
  Check(sqlite3_bind_int64(statement_, index, value));
}

void Rows::Bind(int index, absl::string_view text) {
  Check(sqlite3_bind_text64(statement_, index, NeverNull(text), text.size(),
                            SQLITE_STATIC, SQLITE_UTF8));
}

void Rows::Bind(int index, Blob blob) {
  Check(sqlite3_bind_blob64(statement_, index, NeverNull(blob.data),
                            blob.data.size(), SQLITE_STATIC));
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(
    const std::string& path, Mode mode, const std::string& vfs) {
  const int flags = mode == Mode::kReadOnly
                        ? SQLITE_OPEN_READONLY
                        : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* handle = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX,
                      vfs.empty() ? nullptr : vfs.c_str());
  std::unique_ptr<Connection> connection(new Connection(handle, path));
  if (code != SQLITE_OK) return connection->Failure(code);
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
  return connection;
}

Connection::~Connection() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

absl::Status Connection::Script(const std::string& sql) {
  const int code =
      sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : Failure(code);
}

int64_t Connection::last_inserted() const {
  return sqlite3_last_insert_rowid(handle_);
}

void Connection::RollBack() {
  if (sqlite3_get_autocommit(handle_) == 0) Execute("ROLLBACK").IgnoreError();
}

absl::Status Connection::Failure(int code) const {
  const std::string message =
      absl::StrCat(path_, ": ", sqlite3_errmsg(handle_));
  return code == SQLITE_CORRUPT || code == SQLITE_NOTADB
             ? absl::DataLossError(message)
             : absl::UnavailableError(message);
}

}  // namespace fleetprof::sqlite
