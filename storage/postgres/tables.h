#ifndef FLEETPROF_STORAGE_POSTGRES_TABLES_H_
#define FLEETPROF_STORAGE_POSTGRES_TABLES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "storage/postgres/connection.h"
#include "storage/sql/tables.h"

namespace fleetprof::postgres {

// Brings the schema `fleetprof` to the last of `steps`, inside the connection's
// transaction, under a lock that lasts until that ends. FAILED_PRECONDITION if
// it is newer; NOT_FOUND if there is none and `must_exist`.
absl::Status Migrate(Connection& connection, bool must_exist,
                     absl::Span<const sql::Step> steps = sql::MigrationSteps());

// Begins a write transaction, which holds the store's one write lock. It fails
// once a newer release has changed the format.
std::string BeginWriting();

}  // namespace fleetprof::postgres

#endif  // FLEETPROF_STORAGE_POSTGRES_TABLES_H_
