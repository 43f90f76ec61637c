#include "storage/sql/values.h"

#include <cstring>
#include <optional>
#include <utility>

#include "base/status.h"

namespace fleetprof::sql {

absl::Status ParseColumn(absl::string_view data,
                         google::protobuf::MessageLite* message) {
  return message->ParseFromArray(data.data(), static_cast<int>(data.size()))
             ? absl::OkStatus()
             : absl::DataLossError("a stored " + message->GetTypeName() +
                                   " is damaged");
}

absl::StatusOr<BlobName> ParseBlobName(absl::string_view text) {
  if (std::optional<BlobName> name = BlobName::Parse(text)) {
    return *std::move(name);
  }
  return absl::DataLossError("a stored name of a blob is damaged");
}

uint64_t BlobBytes(absl::string_view name) {
  return BlobName::Parse(name).value_or(BlobName()).bytes;
}

absl::StatusOr<Names> Collect(Rows rows) {
  ASSIGN_OR_RETURN(const auto names, std::move(rows).FirstColumn());
  return Names(names.begin(), names.end());
}

std::string PackIds(const std::vector<uint32_t>& ids) {
  std::string data(ids.size() * sizeof(uint32_t), '\0');
  if (!ids.empty()) std::memcpy(data.data(), ids.data(), data.size());
  return data;
}

void UnpackIds(absl::string_view data, std::vector<uint32_t>* ids) {
  ids->resize(data.size() / sizeof(uint32_t));
  if (ids->empty()) return;
  std::memcpy(ids->data(), data.data(), ids->size() * sizeof(uint32_t));
}

absl::StatusOr<State> State::Read(Connection& connection) {
  Rows row = connection.Query(
      "SELECT newest, revision, edits, token_changes, row_bytes, blob_bytes, "
      "swept_us FROM state WHERE id = 1");
  if (!row.Next()) {
    RETURN_IF_ERROR(row.status());
    return absl::DataLossError("the store's table of state is empty");
  }
  State state;
  int column = 0;
  for (int64_t* field :
       {&state.newest, &state.revision, &state.edits, &state.token_changes,
        &state.row_bytes, &state.blob_bytes, &state.swept_us}) {
    *field = row.Integer(column++);
  }
  return state;
}

absl::Status State::Write(Connection& connection) const {
  return connection.Execute(
      "UPDATE state SET newest = ?1, revision = ?2, edits = ?3, "
      "token_changes = ?4, row_bytes = ?5, blob_bytes = ?6, swept_us = ?7 "
      "WHERE id = 1",
      newest, revision, edits, token_changes, row_bytes, blob_bytes, swept_us);
}

}  // namespace fleetprof::sql
