// Launches on many devices at once, each from a thread of its own. A device is
// released when its own launches are over, so jobs that want the same devices
// never wait for each other in a circle.

#ifndef FLEETPROF_AGENT_FARM_SCHEDULE_H_
#define FLEETPROF_AGENT_FARM_SCHEDULE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/time/time.h"
#include "agent/farm/launcher.h"
#include "agent/farm/leased_device.h"
#include "agent/outbox/outbox.h"

namespace fleetprof {

struct Schedule {
  std::vector<Contender> contenders;
  int64_t repeat = 1;  // Of each contender on each device.
  absl::Duration pause;
};

// Spools the launches' runs, and prints a line for each launch and each error.
// True if all were made and none failed.
bool LaunchOnAll(std::vector<std::unique_ptr<LeasedDevice>> devices,
                 const Schedule& schedule, Outbox& outbox);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_SCHEDULE_H_
