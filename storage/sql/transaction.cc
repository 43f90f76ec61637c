#include "storage/sql/transaction.h"

#include <algorithm>
#include <utility>

#include "base/compression.h"
#include "base/status.h"

namespace fleetprof::sql {

absl::StatusOr<int64_t> Transaction::PartId(
    const SharedPart& part, const std::optional<BlobName>& blob) {
  if (part.sha256.empty()) return 0;
  int64_t& id = part_ids_[part.sha256];
  if (id != 0) return id;
  ASSIGN_OR_RETURN(
      id, connection_.Integer("SELECT id FROM shared_parts WHERE sha256 = ?1",
                              part.sha256));
  if (id != 0) return id;
  const std::string data = blob ? "" : ZstdCompress(part.data.view());
  ASSIGN_OR_RETURN(
      id, connection_.Integer("INSERT INTO shared_parts (sha256, blob, data) "
                              "VALUES (?1, ?2, ?3) RETURNING id",
                              part.sha256, Adopt(blob), Blob{data}));
  state_.row_bytes += static_cast<int64_t>(data.size());
  CountPart(id, 0);
  return id;
}

void Transaction::CountPart(int64_t part, int change) {
  if (part != 0) part_changes_[part] += change;
}

absl::Status Transaction::CheckFresh(
    const std::optional<BlobName>& blob) const {
  if (!blob || blob->begun_us >= state_.swept_us) return absl::OkStatus();
  return absl::UnavailableError(
      "the upload took too long, or the server's clock is a day behind");
}

std::string Transaction::Adopt(const std::optional<BlobName>& blob) {
  if (!blob) return "";
  state_.blob_bytes += static_cast<int64_t>(blob->bytes);
  return *adopted_.insert(blob->ToString()).first;
}

absl::Status Transaction::Release(const std::vector<std::string>& blobs) {
  Batch names;
  for (const std::string& text : blobs) {
    const std::optional<BlobName> blob = BlobName::Parse(text);
    if (!blob) continue;
    state_.blob_bytes -= static_cast<int64_t>(blob->bytes);
    adopted_.erase(text);
    names.Add(text);
  }
  RETURN_IF_ERROR(
      connection_.ExecuteAll("DELETE FROM blobs WHERE name IN (?1)", names));
  return connection_.ExecuteAll(
      "INSERT INTO released_blobs VALUES (?1) ON CONFLICT DO NOTHING", names);
}

absl::Status Transaction::Flush() {
  RETURN_IF_ERROR(Settle());
  RETURN_IF_ERROR(devices_.Write(connection_));
  ++state_.revision;
  return state_.Write(connection_);
}

absl::Status Transaction::Settle() {
  RETURN_IF_ERROR(counts_.Write(connection_, state_));
  RETURN_IF_ERROR(connection_.ExecuteAll(
      "INSERT INTO blobs VALUES (?1)", Batch::Of(std::exchange(adopted_, {}))));
  part_ids_.clear();
  Batch parts;
  for (const auto& [part, change] : std::exchange(part_changes_, {}))
    parts.Add(part, change);
  RETURN_IF_ERROR(connection_.ExecuteAll(
      "INSERT INTO part_uses VALUES (?1, ?2) ON CONFLICT (part) DO UPDATE "
      "SET runs = part_uses.runs + excluded.runs",
      parts));
  Batch labels;
  Batch fewer;
  for (const auto& [label, change] : std::exchange(label_changes_, {})) {
    labels.Add(label, change);
    if (change <= 0) fewer.Add(label);
  }
  RETURN_IF_ERROR(connection_.ExecuteAll(
      "WITH change (label, added) AS (VALUES (?1, ?2)) UPDATE label_values "
      "SET runs = runs + added FROM change WHERE id = label",
      labels));
  return connection_.ExecuteAll(
      "DELETE FROM label_values WHERE id IN (?1) AND runs = 0", fewer);
}

}  // namespace fleetprof::sql
