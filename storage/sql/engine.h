#ifndef FLEETPROF_STORAGE_SQL_ENGINE_H_
#define FLEETPROF_STORAGE_SQL_ENGINE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/blobs/blob_store.h"
#include "storage/sql/committer.h"
#include "storage/sql/connection.h"
#include "storage/upkeep_store.h"

namespace fleetprof::sql {

class Store;

// All that differs between databases. Safe to call from any thread.
class Engine {
 public:
  virtual ~Engine() = default;

  // To a database whose tables are of this release's format.
  virtual absl::StatusOr<std::unique_ptr<Connection>> Connect(
      Access access) = 0;
  virtual BlobStore& blobs() = 0;
  // Null if the database is on another machine.
  virtual Disk* disk() { return nullptr; }

  // Gives the space of deleted rows back.
  virtual absl::Status Shrink(Committer& committer) = 0;
  // Corrects what the store's own count says of its size.
  virtual void Measure(Connection* connection, StoreSize* size) = 0;
  // How much of the size would stay if every run and artifact went.
  virtual uint64_t FixedBytes(Connection&) { return 0; }
  // What is wrong with the database's files, if it can tell.
  virtual absl::StatusOr<std::vector<std::string>> Check(
      Connection& connection) = 0;
  // As UpkeepStore::BackUp.
  virtual absl::StatusOr<int64_t> BackUp(Store& store,
                                         const std::string& folder) = 0;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_ENGINE_H_
