#ifndef FLEETPROF_SCHEMA_SOURCE_SIDECAR_H_
#define FLEETPROF_SCHEMA_SOURCE_SIDECAR_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "schema/source/submission.h"

namespace fleetprof {

// Reads a sidecar. Its paths are relative to its own folder. `vet` may refuse
// each of them before the file system is asked about it.
absl::StatusOr<RunDescription> ReadSidecar(
    const std::string& path,
    const std::function<absl::Status(const std::string&)>& vet = nullptr);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_SOURCE_SIDECAR_H_
