#include "storage/sql/regressions.h"

#include "base/status.h"
#include "storage/sql/values.h"

namespace fleetprof::sql {
namespace {

absl::StatusOr<int64_t> ReadRevision(Connection& connection) {
  return connection.Integer("SELECT regressions FROM revisions WHERE id = 1");
}

}  // namespace

absl::StatusOr<StoredRegressions> ReadRegressions(Connection& connection) {
  StoredRegressions stored;
  ASSIGN_OR_RETURN(stored.revision, ReadRevision(connection));
  Rows rows = connection.Query("SELECT data FROM regressions ORDER BY id");
  while (rows.Next()) {
    RETURN_IF_ERROR(ParseColumn(rows.Text(0), &stored.records.emplace_back()));
  }
  RETURN_IF_ERROR(rows.status());
  return stored;
}

absl::Status WriteRegressions(Connection& connection,
                              const std::vector<v1::Regression>& records,
                              uint64_t revision, absl::Status* refusal) {
  ASSIGN_OR_RETURN(const uint64_t present, ReadRevision(connection));
  if (present != revision) {
    *refusal = absl::AbortedError("the regressions have changed meanwhile");
    return absl::OkStatus();
  }
  Batch rows;
  for (const v1::Regression& record : records) {
    rows.Add(int64_t{record.id()}, rows.Keep(record.SerializeAsString()));
  }
  RETURN_IF_ERROR(connection.ExecuteAll(
      "INSERT INTO regressions VALUES (?1, ?2) "
      "ON CONFLICT (id) DO UPDATE SET data = excluded.data",
      rows));
  return connection.Execute(
      "UPDATE revisions SET regressions = regressions + 1 WHERE id = 1");
}

}  // namespace fleetprof::sql
