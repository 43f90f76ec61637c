#ifndef FLEETPROF_STORAGE_SQLITE_TABLES_H_
#define FLEETPROF_STORAGE_SQLITE_TABLES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "storage/sql/tables.h"
#include "storage/sqlite/connection.h"

namespace fleetprof::sqlite {

// 0 if the database is empty. FAILED_PRECONDITION if it is newer than `steps`,
// or not fleetprof's. `path` is for messages.
absl::StatusOr<size_t> ReadVersion(
    Connection& connection, const std::string& path,
    absl::Span<const sql::Step> steps = sql::MigrationSteps());

// Brings the database to the last of `steps`, in one transaction.
// FAILED_PRECONDITION, with nothing changed, if it is newer or not fleetprof's.
absl::Status Migrate(Connection& connection, const std::string& path,
                     absl::Span<const sql::Step> steps = sql::MigrationSteps());

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_TABLES_H_
