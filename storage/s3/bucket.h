#ifndef FLEETPROF_STORAGE_S3_BUCKET_H_
#define FLEETPROF_STORAGE_S3_BUCKET_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "storage/blobs/remote_blobs.h"
#include "storage/s3/location.h"

namespace fleetprof::s3 {

// The objects of one store, which are under PREFIX/`store_id`/ and so apart
// from any other's. With `claim` the place is marked as that store's. Without,
// it must have been: FAILED_PRECONDITION otherwise. No message shows a secret.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenBucket(
    Location location, const std::string& store_id, bool claim);

}  // namespace fleetprof::s3

#endif  // FLEETPROF_STORAGE_S3_BUCKET_H_
