#ifndef FLEETPROF_AGENT_FARM_PROBE_H_
#define FLEETPROF_AGENT_FARM_PROBE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/device/device.h"
#include "agent/farm/target.h"

// Asks a target what it is and how it is. Scripts are apart from making sense
// of their output, so that they can share a round trip with others.
namespace fleetprof {

struct Identity {
  std::string serial;  // Android's, or empty.
  std::string host_name;
  std::string model;
  bool has_time = false;  // A `time -v` that tells a command's peak memory.
};

absl::StatusOr<Identity> ReadIdentity(const Target& target);

struct DeviceState {
  device::Conditions conditions;
  // Why nothing should be measured now, such as "its battery is at 3%".
  std::string unfit;
};

inline constexpr size_t kStateScripts = 2;
std::vector<std::string> StateScripts(const Target& target);
// `outputs` begins with theirs.
DeviceState ParseState(absl::Span<const std::string> outputs);

// Prints `prefix` and "path=first line" for each file below sysfs that matches.
std::string SysfsScript(const Target& target,
                        const std::vector<std::string>& patterns,
                        const std::string& prefix = "");
device::Readings ParseSysfs(absl::string_view lines);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_PROBE_H_
