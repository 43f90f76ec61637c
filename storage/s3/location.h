#ifndef FLEETPROF_STORAGE_S3_LOCATION_H_
#define FLEETPROF_STORAGE_S3_LOCATION_H_

#include <string>

#include "absl/status/statusor.h"

namespace fleetprof::s3 {

// A place in an S3-compatible store, and the keys to it.
struct Location {
  // `url` is s3://bucket or s3://bucket/prefix. The rest comes from the AWS_
  // variables that docs/reference/cluster.md lists, and from nowhere else.
  static absl::StatusOr<Location> From(const std::string& url);

  std::string name;        // For messages; it holds no secret.
  std::string bucket_url;  // Ends in a slash.
  std::string prefix;      // Empty, or ends in a slash.
  std::string region;
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string ca_bundle;
};

}  // namespace fleetprof::s3

#endif  // FLEETPROF_STORAGE_S3_LOCATION_H_
