#ifndef FLEETPROF_STORAGE_POSTGRES_OBJECT_TABLE_H_
#define FLEETPROF_STORAGE_POSTGRES_OBJECT_TABLE_H_

#include <memory>
#include <string>

#include "storage/blobs/remote_blobs.h"

namespace fleetprof::postgres {

// Objects as rows, for a store without a bucket. They are written outside the
// store's write lock, so a large upload holds up no run.
std::unique_ptr<ObjectStore> NewObjectTable(const std::string& url);

}  // namespace fleetprof::postgres

#endif  // FLEETPROF_STORAGE_POSTGRES_OBJECT_TABLE_H_
