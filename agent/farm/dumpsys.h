#ifndef FLEETPROF_AGENT_FARM_DUMPSYS_H_
#define FLEETPROF_AGENT_FARM_DUMPSYS_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "agent/device/device.h"

// What Android's `dumpsys` says of a phone whose sysfs is closed to the shell.
// What is refused, forced or frozen stays unknown.
namespace fleetprof {

struct ThermalService {
  std::optional<double> temperature_celsius;  // As in device::Conditions.
  std::optional<int> status;                  // From 0, none, to 6, shutdown.
};

ThermalService ParseThermalService(absl::string_view text);

// Sets the battery's fields, if `dumpsys battery` knows them.
void ParseBatteryService(absl::string_view text,
                         device::Conditions* conditions);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_DUMPSYS_H_
