#ifndef FLEETPROF_STORAGE_SQL_REGRESSIONS_H_
#define FLEETPROF_STORAGE_SQL_REGRESSIONS_H_

#include <vector>

#include "storage/regression_store.h"
#include "storage/sql/connection.h"

// The statements behind RegressionStore.
namespace fleetprof::sql {

absl::StatusOr<StoredRegressions> ReadRegressions(Connection& connection);
absl::Status WriteRegressions(Connection& connection,
                              const std::vector<v1::Regression>& records,
                              uint64_t revision, absl::Status* refusal);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_REGRESSIONS_H_
