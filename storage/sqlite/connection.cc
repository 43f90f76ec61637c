#include "storage/sqlite/connection.h"

#include <sqlite3.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"

namespace fleetprof::sqlite {
namespace {

// Waits are rare: only while a reader recovers or the writer resets the log.
constexpr int kBusyTimeoutMs = 5000;

int Bind(sqlite3_stmt* statement, int index, const sql::Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->c_str(), text->size(),
                               SQLITE_TRANSIENT,  // NOLINT: SQLite's own cast.
                               SQLITE_UTF8);
  }
  // SQLite takes a null pointer for NULL.
  const absl::string_view data = std::get<sql::Blob>(value).data;
  return sqlite3_bind_blob64(statement, index, data.empty() ? "" : data.data(),
                             data.size(), SQLITE_STATIC);
}

}  // namespace

class Connection::Cursor : public sql::Cursor {
 public:
  Cursor(const Connection& connection, sqlite3_stmt* statement,
         absl::Span<const sql::Value> values, size_t width)
      : connection_(connection),
        statement_(statement),
        values_(values),
        width_(width) {
    BindNext();
  }
  ~Cursor() override { sqlite3_reset(statement_); }

  bool Next(absl::Status* failure) override {
    while (code_ == SQLITE_OK || code_ == SQLITE_ROW) {
      code_ = sqlite3_step(statement_);
      if (code_ == SQLITE_ROW) return true;
      if (code_ == SQLITE_DONE && !values_.empty()) BindNext();
    }
    if (code_ != SQLITE_DONE) failure->Update(connection_.Failure(code_));
    return false;
  }

  int64_t Integer(int column) const override {
    return sqlite3_column_int64(statement_, column);
  }

  absl::string_view Text(int column) const override {
    const void* data = sqlite3_column_blob(statement_, column);
    return {static_cast<const char*>(data),
            static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  void BindNext() {
    code_ = sqlite3_reset(statement_);
    for (size_t i = 0; i < width_ && code_ == SQLITE_OK; ++i) {
      code_ = Bind(statement_, static_cast<int>(i + 1), values_[i]);
    }
    values_.remove_prefix(width_);
  }

  const Connection& connection_;
  sqlite3_stmt* const statement_;
  absl::Span<const sql::Value> values_;  // Still to be bound.
  const size_t width_;
  int code_ = SQLITE_OK;
};

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(
    const std::string& path, sql::Access access, const std::string& vfs) {
  // Counting its memory takes a global lock at each allocation.
  [[maybe_unused]] static const int kConfigured =
      sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int flags = access == sql::Access::kRead
                        ? SQLITE_OPEN_READONLY
                        : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* handle = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX,
                      vfs.empty() ? nullptr : vfs.c_str());
  std::unique_ptr<Connection> connection(new Connection(handle, path, access));
  if (code != SQLITE_OK) return connection->Failure(code);
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
  return connection;
}

Connection::~Connection() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

absl::Status Connection::Begin() {
  return Execute(access_ == sql::Access::kRead ? "BEGIN" : "BEGIN IMMEDIATE");
}

bool Connection::RollBack() {
  if (sqlite3_get_autocommit(handle_) == 0) Execute("ROLLBACK").IgnoreError();
  return true;
}

absl::Status Connection::Script(const std::string& sql) {
  const int code =
      sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : Failure(code);
}

absl::StatusOr<int64_t> Connection::Allocate() {
  ASSIGN_OR_RETURN(const int64_t pages, Integer("PRAGMA page_count"));
  ASSIGN_OR_RETURN(const int64_t page_bytes, Integer("PRAGMA page_size"));
  // SQLite takes the hint only for a file that grows by chunks.
  auto chunk = static_cast<int>(page_bytes);
  sqlite3_file_control(handle_, "main", SQLITE_FCNTL_CHUNK_SIZE, &chunk);
  sqlite3_int64 bytes = pages * page_bytes;
  if (sqlite3_file_control(handle_, "main", SQLITE_FCNTL_SIZE_HINT, &bytes) !=
      SQLITE_OK) {
    return absl::UnavailableError(
        path_ + ": it cannot grow; the disk is full or failing");
  }
  return bytes;
}

sql::Rows Connection::Start(const char* sql,
                            absl::Span<const sql::Value> values) {
  return Run(sql, values, values.size());
}

sql::Rows Connection::StartAll(const char* sql, const sql::Batch& batch) {
  return Run(sql, batch.values(), batch.width());
}

sql::Rows Connection::Run(const char* sql, absl::Span<const sql::Value> values,
                          size_t width) {
  sqlite3_stmt*& compiled = statements_[sql];
  if (compiled == nullptr) {
    // With IN, SQLite uses only an index's first column if the others are of
    // another type, and goes through all the rows that share it.
    const std::string text =
        absl::StrReplaceAll(sql, {{" IN (VALUES ", " = ("}});
    const int code =
        sqlite3_prepare_v3(handle_, text.c_str(), -1, SQLITE_PREPARE_PERSISTENT,
                           &compiled, nullptr);
    if (code != SQLITE_OK) return sql::Rows(Failure(code));
  }
  return sql::Rows(std::make_unique<Cursor>(*this, compiled, values, width));
}

absl::Status Connection::Failure(int code) const {
  const std::string message =
      absl::StrCat(path_, ": ", sqlite3_errmsg(handle_));
  return code == SQLITE_CORRUPT || code == SQLITE_NOTADB
             ? absl::DataLossError(message)
             : absl::UnavailableError(message);
}

}  // namespace fleetprof::sqlite
