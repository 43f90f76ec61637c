#ifndef FLEETPROF_STORAGE_SQL_POLICY_H_
#define FLEETPROF_STORAGE_SQL_POLICY_H_

#include "absl/status/statusor.h"
#include "storage/policy_store.h"
#include "storage/sql/connection.h"

// The statements behind PolicyStore.
namespace fleetprof::sql {

absl::StatusOr<StoredPolicy> ReadPolicy(Connection& connection);
// Its revision becomes the next one, unless it is higher.
absl::Status WritePolicy(Connection& connection, const StoredPolicy& policy);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_POLICY_H_
