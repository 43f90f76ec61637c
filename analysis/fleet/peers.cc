#include "analysis/fleet/peers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "analysis/quantile.h"
#include "analysis/stats/weighted_median.h"

namespace fleetprof {
namespace {

// The launches of one case and build, by device.
using PeerGroup = std::map<absl::string_view, std::vector<Sample>>;

void AddGroup(const Cohort& cohort, const Case& one, const PeerGroup& group,
              size_t number, PeeredDevices* devices) {
  std::vector<std::optional<double>> latencies;
  std::vector<std::optional<double>> temperatures;
  std::vector<std::optional<double>> clocks;
  std::vector<PeeredDevice*> members;
  size_t launch_count = 0;
  for (const auto& [name, samples] : group) {
    std::vector<double> logs;
    Moments moments;
    for (const Sample& sample : samples) {
      moments.Add(logs.emplace_back(std::log(sample.value)));
    }
    members.push_back(&(*devices)[name]);
    members.back()->noise.Add(moments);
    latencies.emplace_back(Median(std::move(logs)));
    temperatures.push_back(
        MedianCondition(samples, &Launch::temperature_celsius));
    clocks.push_back(MedianCondition(samples, &Launch::cpu_hz));
    launch_count += samples.size();
  }
  latencies = MediansOfOthers(latencies);
  temperatures = MediansOfOthers(temperatures);
  clocks = MediansOfOthers(clocks);

  size_t i = 0;
  for (const auto& [name, samples] : group) {
    // Devices of no stated type may be any hardware.
    const Peers peers = one.key.device_type.empty()
                            ? Peers()
                            : Peers{latencies[i], temperatures[i], clocks[i],
                                    launch_count - samples.size(), number};
    for (const Sample& sample : samples) {
      members[i]->launches.push_back({&one, &cohort.key.build, sample, peers});
    }
    ++i;
  }
}

}  // namespace

PeeredDevices MatchPeers(const History& history) {
  PeeredDevices devices;
  size_t group_count = 0;
  for (const auto& [key, place] : history.places) {
    for (const DatedCohort& dated : place) {
      for (const Case& one : dated.cohort->launches.cases) {
        if (one.only_loads() || !IsDuration(one.Headline())) continue;
        PeerGroup group;
        for (const Sample& sample : SamplesOf(one, one.Headline())) {
          if (sample.launch->device.empty() || sample.value <= 0) continue;
          group[sample.launch->device].push_back(sample);
        }
        AddGroup(*dated.cohort, one, group, group_count++, &devices);
      }
    }
  }
  for (auto& [name, device] : devices) {
    std::stable_sort(device.launches.begin(), device.launches.end(),
                     [](const PeeredLaunch& a, const PeeredLaunch& b) {
                       const Launch& first = *a.sample.launch;
                       const Launch& second = *b.sample.launch;
                       return std::tie(first.receive_time, first.run_id) <
                              std::tie(second.receive_time, second.run_id);
                     });
  }
  return devices;
}

std::vector<std::optional<double>> MediansOfOthers(
    const std::vector<std::optional<double>>& values) {
  std::vector<Weighted> known;
  for (const std::optional<double>& value : values) {
    if (value) known.push_back({.value = *value});
  }
  std::vector<std::optional<double>> result(values.size());
  if (known.size() < 2) return result;
  const std::vector<double> medians = WeightedMediansOfOthers(known);
  size_t next = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i]) result[i] = medians[next++];
  }
  return result;
}

std::optional<double> MedianCondition(const std::vector<Sample>& samples,
                                      std::optional<double> Launch::* field) {
  std::vector<double> known;
  for (const Sample& sample : samples) {
    if (const auto& value = sample.launch->*field) known.push_back(*value);
  }
  if (known.empty()) return std::nullopt;
  return Median(std::move(known));
}

}  // namespace fleetprof
