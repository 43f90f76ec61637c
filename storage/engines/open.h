#ifndef FLEETPROF_STORAGE_ENGINES_OPEN_H_
#define FLEETPROF_STORAGE_ENGINES_OPEN_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "storage/sql/options.h"
#include "storage/sql/store.h"

namespace fleetprof {

// Which store to open. Both may hold secrets, and are never shown.
struct StoreAddress {
  std::string database;  // postgres://..., or empty for SQLite.
  std::string blobs;     // s3://bucket/prefix, or empty.
};

absl::StatusOr<std::unique_ptr<sql::Store>> OpenStore(
    const StoreAddress& address, const StoreOptions& options);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_ENGINES_OPEN_H_
