#include "storage/sql/policy.h"

#include <cstdint>
#include <string>

#include "base/status.h"

namespace fleetprof::sql {

absl::StatusOr<StoredPolicy> ReadPolicy(Connection& connection) {
  Rows row = connection.Query(
      "SELECT content, set_us, revision FROM policy WHERE id = 1");
  if (!row.Next()) {
    RETURN_IF_ERROR(row.status());
    return absl::DataLossError("the store's table of its policy is empty");
  }
  return StoredPolicy{.text = std::string(row.Text(0)),
                      .set_time = absl::FromUnixMicros(row.Integer(1)),
                      .revision = static_cast<uint64_t>(row.Integer(2))};
}

absl::Status WritePolicy(Connection& connection, const StoredPolicy& policy) {
  return connection.Execute(
      "UPDATE policy SET content = ?1, set_us = ?2, revision = "
      "CASE WHEN ?3 > revision THEN ?3 ELSE revision + 1 END WHERE id = 1",
      Blob{policy.text}, absl::ToUnixMicros(policy.set_time),
      static_cast<int64_t>(policy.revision));
}

}  // namespace fleetprof::sql
