#ifndef FLEETPROF_STORAGE_SQL_RUN_ROW_H_
#define FLEETPROF_STORAGE_SQL_RUN_ROW_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "storage/run_store.h"
#include "storage/sql/transaction.h"

namespace fleetprof::sql {

// A row of the table of runs, for changing it.
struct StoredRow {
  Sequence sequence = 0;  // 0 if there is no such run.
  int64_t layout = 0;
  int64_t skeleton = 0;
  int64_t bytes = 0;
  std::string content_sha256;
  v1::Run run;
  bool counted_as_failed = false;
};

absl::StatusOr<StoredRow> FindRow(Connection& connection,
                                  const std::string& id);
absl::Status UpdateRow(Transaction& transaction, const StoredRow& row);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_RUN_ROW_H_
