#ifndef FLEETPROF_STORAGE_SQL_CONNECTION_H_
#define FLEETPROF_STORAGE_SQL_CONNECTION_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

// Statements in the SQL that SQLite and PostgreSQL have in common.
//
//   Rows rows = connection.Query("SELECT id FROM runs WHERE layout = ?1", 7);
//   while (rows.Next()) Use(rows.Text(0));
//   return rows.status();
namespace fleetprof::sql {

// Bytes that are not text. They are not copied, and must outlive their use.
struct Blob {
  absl::string_view data;
};

using Value = std::variant<int64_t, std::string, Blob>;

inline Value ToValue(int64_t number) { return number; }
inline Value ToValue(absl::string_view text) { return std::string(text); }
inline Value ToValue(Blob blob) { return blob; }

// Many rows of values for one statement, whose parameters are all in one
// `VALUES (?1, ...)` or one `IN (?1)`. SQLite runs it for each row and
// PostgreSQL once for all, so no two rows may bear on the same stored row.
class Batch {
 public:
  template <typename Range>
  static Batch Of(const Range& column) {
    Batch batch;
    for (const auto& value : column) batch.Add(value);
    return batch;
  }

  template <typename... Values>
  void Add(const Values&... values) {
    width_ = sizeof...(values);
    Append({ToValue(values)...});
  }
  // A blob that lasts as long as the batch.
  Blob Keep(std::string data) { return {kept_.emplace_back(std::move(data))}; }

  absl::Span<const Value> values() const { return values_; }  // Row by row.
  size_t width() const { return width_; }
  size_t size() const { return values_.size() / width_; }

 private:
  void Append(absl::Span<const Value> row);

  std::vector<Value> values_;
  std::deque<std::string> kept_;
  size_t width_ = 1;
};

// An engine's side of Rows.
class Cursor {
 public:
  virtual ~Cursor() = default;
  virtual bool Next(absl::Status* failure) = 0;
  virtual int64_t Integer(int column) const = 0;
  virtual absl::string_view Text(int column) const = 0;
};

// The result of a statement.
class Rows {
 public:
  explicit Rows(std::unique_ptr<Cursor> cursor) : cursor_(std::move(cursor)) {}
  // No rows, or a failure.
  explicit Rows(absl::Status status) : status_(std::move(status)) {}

  // False after the last row, or a failure.
  bool Next() { return cursor_ != nullptr && cursor_->Next(&status_); }
  // DATA_LOSS for a damaged database, and otherwise UNAVAILABLE.
  const absl::Status& status() const { return status_; }

  // NULL reads as 0 or as empty. A view lasts until the next row.
  int64_t Integer(int column) const { return cursor_->Integer(column); }
  absl::string_view Text(int column) const { return cursor_->Text(column); }

  // Each of these ends the statement.
  absl::Status Finish() &&;
  absl::StatusOr<int64_t> FirstInteger() &&;  // 0 if there is no row.
  absl::StatusOr<std::vector<std::string>> FirstColumn() &&;

 private:
  std::unique_ptr<Cursor> cursor_;
  absl::Status status_;
};

enum class Access { kRead, kWrite };

// For one thread at a time. Each `sql` is a literal: it is compiled once and
// known by its address. It must not be running already.
class Connection {
 public:
  virtual ~Connection() = default;

  // A reader's transaction sees one snapshot. A writer's keeps out every other
  // writer, on any machine, and sees all that they committed.
  virtual absl::Status Begin() = 0;
  // Durable after OK.
  virtual absl::Status Commit() = 0;
  // Ends the open transaction, if any, without keeping its writes. False if the
  // connection is of no further use.
  virtual bool RollBack() = 0;

  // Several statements, without values.
  virtual absl::Status Script(const std::string& sql) = 0;

  template <typename... Values>
  Rows Query(const char* sql, const Values&... values) {
    return Start(sql, {ToValue(values)...});
  }
  template <typename... Values>
  absl::Status Execute(const char* sql, const Values&... values) {
    return Query(sql, values...).Finish();
  }
  template <typename... Values>
  absl::StatusOr<int64_t> Integer(const char* sql, const Values&... values) {
    return Query(sql, values...).FirstInteger();
  }

  // `batch` must outlive the rows.
  Rows QueryAll(const char* sql, const Batch& batch);
  absl::Status ExecuteAll(const char* sql, const Batch& batch);

 protected:
  virtual Rows Start(const char* sql, absl::Span<const Value> values) = 0;
  virtual Rows StartAll(const char* sql, const Batch& batch) = 0;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_CONNECTION_H_
