#include "storage/engines/open.h"

#include "base/status.h"
#include "storage/postgres/postgres_store.h"
#include "storage/sqlite/sqlite_store.h"

namespace fleetprof {

absl::StatusOr<std::unique_ptr<sql::Store>> OpenStore(
    const StoreAddress& address, const StoreOptions& options) {
  if (!address.database.empty()) {
    return OpenPostgresStore(address.database, address.blobs, options);
  }
  if (address.blobs.empty()) return OpenSqliteStore(options);
  return Invalid(
      "a bucket needs a store in PostgreSQL; SQLite keeps its own blobs");
}

}  // namespace fleetprof
