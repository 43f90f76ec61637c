#ifndef FLEETPROF_STORAGE_SQL_ACCOUNTS_H_
#define FLEETPROF_STORAGE_SQL_ACCOUNTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/run_store.h"
#include "storage/sql/connection.h"

// Sums over many runs.
namespace fleetprof::sql {

// Where the tables disagree with each other.
absl::StatusOr<std::vector<std::string>> CheckCounts(Connection& connection);

struct RunBytes {
  uint64_t in_rows = 0;
  uint64_t in_blobs = 0;
};

// What the runs that match any of `filters` take, with all that they use.
absl::StatusOr<RunBytes> BytesOfRuns(Connection& connection,
                                     const std::vector<RunFilter>& filters);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_ACCOUNTS_H_
