#ifndef FLEETPROF_STORAGE_SQLITE_TABLES_H_
#define FLEETPROF_STORAGE_SQLITE_TABLES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "storage/sqlite/connection.h"

namespace fleetprof::sqlite {

// The SQL that takes a database from each format version to the next. The
// first step creates version 1. A released step never changes.
absl::Span<const char* const> MigrationSteps();

// Brings the database to the last of `steps`, one transaction for each.
// FAILED_PRECONDITION, with nothing changed, if it is newer or not fleetprof's.
absl::Status Migrate(Connection& connection, const std::string& path,
                     absl::Span<const char* const> steps = MigrationSteps());

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_TABLES_H_
