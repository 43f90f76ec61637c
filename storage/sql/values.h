#ifndef FLEETPROF_STORAGE_SQL_VALUES_H_
#define FLEETPROF_STORAGE_SQL_VALUES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message_lite.h"
#include "storage/blobs/blob_store.h"
#include "storage/sql/connection.h"

// What columns hold besides plain numbers and text. Damage is DATA_LOSS.
namespace fleetprof::sql {

absl::Status ParseColumn(absl::string_view data,
                         google::protobuf::MessageLite* message);
absl::StatusOr<BlobName> ParseBlobName(absl::string_view text);

using Names = absl::flat_hash_set<std::string>;
// The distinct values of the first column.
absl::StatusOr<Names> Collect(Rows rows);

// The size of the blob that a row names; 0 for none.
uint64_t BlobBytes(absl::string_view name);

std::string PackIds(const std::vector<uint32_t>& ids);
void UnpackIds(absl::string_view data, std::vector<uint32_t>* ids);

// For an upsert into a table called `old`: takes the new value if it compares
// so.
#define FLEETPROF_KEEP_IF(column, compares)                              \
  #column " = CASE WHEN excluded." #column " " #compares " old." #column \
          " THEN excluded." #column " ELSE old." #column " END"

// The one row that every transaction rewrites.
struct State {
  static absl::StatusOr<State> Read(Connection& connection);
  absl::Status Write(Connection& connection) const;

  int64_t newest = 0;         // The last run's number.
  int64_t revision = 0;       // Makes every commit a write, and so a sync.
  int64_t edits = 0;          // How often runs were changed or deleted.
  int64_t token_changes = 0;  // The last number in the table of tokens.
  int64_t row_bytes = 0;      // What runs, parts and summaries hold here.
  int64_t blob_bytes = 0;
  // A blob begun before this may have been removed as an orphan.
  int64_t swept_us = 0;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_VALUES_H_
