#ifndef FLEETPROF_STORAGE_SQL_STORE_H_
#define FLEETPROF_STORAGE_SQL_STORE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/sql/options.h"
#include "storage/sql/own_folder.h"
#include "storage/store.h"

namespace fleetprof::sql {

class Engine;

// The Store of every engine, with what it takes to copy one exactly.
class Store : public fleetprof::Store {
 public:
  struct Traits {
    // Other servers use the store too, across a network.
    bool shared = false;
    // Skeletons and originals go to blobs, as artifacts always do.
    bool offloads = false;
  };

  static std::unique_ptr<Store> Make(StoreOptions options, OwnFolder folder,
                                     std::unique_ptr<Engine> engine,
                                     Traits traits);

  // The artifacts that serve programs.
  virtual absl::StatusOr<std::vector<v1::Artifact>> ProgramArtifacts() = 0;
  virtual absl::Status RecordContacts(
      const std::vector<v1::DeviceContact>& contacts) = 0;
  // Takes another store's policy, unless its own was set no earlier.
  virtual absl::Status AdoptPolicy(const StoredPolicy& policy) = 0;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_STORE_H_
