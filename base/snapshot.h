#ifndef FLEETPROF_BASE_SNAPSHOT_H_
#define FLEETPROF_BASE_SNAPSHOT_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/bytes.h"

namespace fleetprof {

// A copy of a regular file that others may rewrite at any time. ABORTED if they
// do so meanwhile; they may append. A large file is copied to the temporary
// folder, so that it takes no memory, or mapped in place if that has no room.
absl::StatusOr<Bytes> TakeSnapshot(const std::string& path);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_SNAPSHOT_H_
