#ifndef FLEETPROF_SCHEMA_ETRECORD_ZIP_H_
#define FLEETPROF_SCHEMA_ETRECORD_ZIP_H_

#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace fleetprof {

using ZipMembers = std::map<std::string, std::string>;  // Contents by name.

// Reads the members whose names are `wanted`, through the central directory.
// INVALID_ARGUMENT if they hold more than `max_bytes` together.
absl::StatusOr<ZipMembers> ReadZip(
    absl::string_view data,
    const std::function<bool(absl::string_view)>& wanted, size_t max_bytes);

absl::StatusOr<std::string> WriteZip(const ZipMembers& members);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_ETRECORD_ZIP_H_
