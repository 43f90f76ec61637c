#include "storage/sql/run_row.h"

#include "absl/strings/escaping.h"
#include "base/status.h"

namespace fleetprof::sql {

absl::StatusOr<StoredRow> FindRow(Connection& connection,
                                  const std::string& id) {
  Rows rows = connection.Query(
      "SELECT sequence, layout, skeleton, bytes, content_sha256, summary "
      "FROM runs WHERE id = ?1",
      id);
  StoredRow row;
  if (rows.Next()) {
    row = {rows.Integer(0), rows.Integer(1), rows.Integer(2), rows.Integer(3),
           absl::BytesToHexString(rows.Text(4))};
    RETURN_IF_ERROR(ParseColumn(rows.Text(5), &row.run));
    row.counted_as_failed = row.run.failure_count() > 0;
  }
  RETURN_IF_ERROR(rows.status());
  return row;
}

absl::Status UpdateRow(Transaction& transaction, const StoredRow& row) {
  transaction.counts().Edit(row.run, row.counted_as_failed);
  return transaction.connection().Execute(
      "UPDATE runs SET layout = ?1, skeleton = ?2, bytes = ?3, program = ?4, "
      "summary = ?5 WHERE sequence = ?6",
      row.layout, row.skeleton, row.bytes, row.run.program_sha256(),
      Blob{row.run.SerializeAsString()}, row.sequence);
}

}  // namespace fleetprof::sql
