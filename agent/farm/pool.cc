#include "agent/farm/pool.h"

#include <map>
#include <utility>

#include "absl/strings/str_cat.h"

namespace fleetprof {

DevicePool OpenPool(const DeviceList& list, const DeviceOptions& options) {
  const std::vector<DeviceEntry>& entries = list.entries;
  std::vector<absl::StatusOr<std::unique_ptr<LeasedDevice>>> opened(
      entries.size());
  InParallel(entries.size(), [&](size_t i) {
    opened[i] = LeasedDevice::Open(entries[i], options);
  });
  DevicePool pool = {.problems = list.problems};
  std::map<std::string, std::string> origins;
  for (size_t i = 0; i < entries.size(); ++i) {
    const DeviceEntry& entry = entries[i];
    const std::string place = entry.origin.empty() ? "" : entry.origin + ": ";
    if (!opened[i].ok()) {
      pool.problems.push_back(absl::StrCat(
          place, place.empty() || entry.name.empty() ? "" : entry.name + ": ",
          opened[i].status().message()));
      continue;
    }
    const auto [first, added] =
        origins.emplace((*opened[i])->name(), entry.origin);
    if (added) {
      pool.devices.push_back(*std::move(opened[i]));
    } else {
      pool.problems.push_back(absl::StrCat(
          place, first->first, " repeats the device of ", first->second,
          "; if they are two, give each a name of its own"));
    }
  }
  return pool;
}

}  // namespace fleetprof
