#ifndef FLEETPROF_AGENT_FARM_DEVICE_LIST_H_
#define FLEETPROF_AGENT_FARM_DEVICE_LIST_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace fleetprof {

// How to reach a device, and what to call it if not what it calls itself.
struct DeviceEntry {
  std::string via;  // Empty for this machine.
  std::string name;
  std::string type;
  std::string origin;  // For messages, such as "farm.toml:7".
};

struct DeviceList {
  std::vector<DeviceEntry> entries;
  // What is wrong with the entries that were left out.
  std::vector<std::string> problems;
};

// The devices of a file, or with "adb" those that `adb devices` lists.
absl::StatusOr<DeviceList> ListDevices(const std::string& source);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_DEVICE_LIST_H_
