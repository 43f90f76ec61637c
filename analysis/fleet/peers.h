#ifndef FLEETPROF_ANALYSIS_FLEET_PEERS_H_
#define FLEETPROF_ANALYSIS_FLEET_PEERS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "analysis/history/history.h"
#include "analysis/stats/difference.h"

// Sets each launch against the other devices of its type that ran the same
// model, method and build.
namespace fleetprof {

// What one device's peers did in one series and build. Each figure is a median
// over the peers of their own medians, and unset if no peer has it.
struct Peers {
  std::optional<double> log_latency;
  std::optional<double> temperature_celsius;
  std::optional<double> cpu_hz;
  size_t launch_count = 0;
  size_t group = 0;  // Equal for launches that share these figures.
};

struct PeeredLaunch {
  const Case* of = nullptr;
  const std::string* build = nullptr;
  Sample sample;
  Peers peers;
};

struct PeeredDevice {
  // Oldest first. A launch has an entry for each of its methods, all in a row.
  std::vector<PeeredLaunch> launches;
  PooledVariance noise;  // Of logarithms, within a series and build.
};

// By name, without launches that name no device. It points into the History.
using PeeredDevices = absl::node_hash_map<absl::string_view, PeeredDevice>;
PeeredDevices MatchPeers(const History& history);

// For each value that is known, the median of the other known ones, if any.
std::vector<std::optional<double>> MediansOfOthers(
    const std::vector<std::optional<double>>& values);

// The median of `field` over the launches that have it.
std::optional<double> MedianCondition(const std::vector<Sample>& samples,
                                      std::optional<double> Launch::* field);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_PEERS_H_
