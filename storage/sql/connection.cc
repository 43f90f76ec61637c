#include "storage/sql/connection.h"

#include "base/status.h"

namespace fleetprof::sql {

void Batch::Append(absl::Span<const Value> row) {
  values_.insert(values_.end(), row.begin(), row.end());
}

absl::Status Rows::Finish() && {
  while (Next()) {
  }
  cursor_.reset();
  return status_;
}

absl::StatusOr<int64_t> Rows::FirstInteger() && {
  if (!Next()) {
    RETURN_IF_ERROR(status_);
    return 0;
  }
  const int64_t value = Integer(0);
  RETURN_IF_ERROR(std::move(*this).Finish());
  return value;
}

absl::StatusOr<std::vector<std::string>> Rows::FirstColumn() && {
  std::vector<std::string> column;
  while (Next()) column.emplace_back(Text(0));
  cursor_.reset();
  RETURN_IF_ERROR(status_);
  return column;
}

Rows Connection::QueryAll(const char* sql, const Batch& batch) {
  return batch.size() == 0 ? Rows(absl::OkStatus()) : StartAll(sql, batch);
}

absl::Status Connection::ExecuteAll(const char* sql, const Batch& batch) {
  return QueryAll(sql, batch).Finish();
}

}  // namespace fleetprof::sql
