#ifndef FLEETPROF_ANALYSIS_FLEET_DEVICES_H_
#define FLEETPROF_ANALYSIS_FLEET_DEVICES_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "analysis/alive.h"
#include "analysis/history/history.h"
#include "fleetprof/v1/devices.pb.h"
#include "fleetprof/v1/ingest.pb.h"

// The answer about devices comes in two steps, since what runs show is costly
// and can be kept, while what was last heard changes with every heartbeat.
namespace fleetprof {

inline constexpr double kDefaultDeviceMargin = 0.1;

struct RunCount {
  uint32_t runs = 0;
  uint32_t failed = 0;
};

// The runs of a selection.
struct DeviceHistory {
  // For a history that has them all.
  explicit DeviceHistory(History whole);

  History latest;
  // Of them all, by their `device` label.
  std::map<std::string, RunCount, std::less<>> counts;
};

// What their runs show about the devices of `history`.
absl::StatusOr<v1::ListDevicesResponse> MeasureDevices(
    const v1::ListDevicesRequest& request, const DeviceHistory& history,
    const AliveCheck& alive);

struct Contacts {
  std::vector<v1::DeviceContact> devices;
  // The devices whose runs the selector matches at any time.
  std::set<std::string> ever_selected;
};

// Adds what was last heard from each device, and the devices without a run
// whose own labels match `selector` or that fell silent. Drops those that are
// retired or that its `device` matchers refuse, and sorts the rest.
void AddContacts(const v1::ListDevicesRequest& request,
                 const Selector& selector, const Contacts& contacts,
                 absl::Time now, v1::ListDevicesResponse* answer);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_DEVICES_H_
