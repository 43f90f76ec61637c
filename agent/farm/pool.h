#ifndef FLEETPROF_AGENT_FARM_POOL_H_
#define FLEETPROF_AGENT_FARM_POOL_H_

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "agent/farm/device_list.h"
#include "agent/farm/leased_device.h"

namespace fleetprof {

// The devices of a list that answer. None is leased yet.
struct DevicePool {
  std::vector<std::unique_ptr<LeasedDevice>> devices;
  // The entries that are malformed, unreachable or repeated.
  std::vector<std::string> problems;
};

DevicePool OpenPool(const DeviceList& list, const DeviceOptions& options);

// Calls `work` with each index below `count`, all at once, and waits for them.
template <typename Work>
void InParallel(size_t count, const Work& work) {
  std::vector<std::jthread> threads;
  for (size_t i = 1; i < count; ++i) threads.emplace_back(work, i);
  if (count > 0) work(0);
}

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_POOL_H_
