#ifndef FLEETPROF_STORAGE_POSTGRES_POSTGRES_STORE_H_
#define FLEETPROF_STORAGE_POSTGRES_POSTGRES_STORE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "storage/sql/options.h"
#include "storage/sql/store.h"

namespace fleetprof {

// A store that any number of servers share. `url` is libpq's. `blobs` is
// s3://bucket/prefix, or empty to keep everything in the database; the first
// server's choice binds all, and another is FAILED_PRECONDITION.
absl::StatusOr<std::unique_ptr<sql::Store>> OpenPostgresStore(
    const std::string& url, const std::string& blobs,
    const StoreOptions& options);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_POSTGRES_POSTGRES_STORE_H_
