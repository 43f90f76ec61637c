#include "analysis/fleet/device_speed.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace fleetprof {
namespace {

using Status = v1::DeviceStatus;

constexpr double kHotterByCelsius = 8;
constexpr double kLowClockRatio = 0.95;
// A median varies this much more than a mean of as many normal values.
constexpr double kMedianVariance = std::numbers::pi / 2;

// A launch's distance from its peers, averaged over its methods.
struct Residual {
  Moments log_ratio;
  const Peers* peers = nullptr;
  // What it would be called if it proved slower.
  Status::Speed cause = Status::SPEED_SLOW_CONDITIONS_UNKNOWN;
};

Status::Speed CauseOf(const Launch& launch, const Peers& peers) {
  const bool has_heat = launch.temperature_celsius && peers.temperature_celsius;
  const bool has_clock = launch.cpu_hz && peers.cpu_hz;
  if (has_heat && *launch.temperature_celsius >=
                      *peers.temperature_celsius + kHotterByCelsius) {
    return Status::SPEED_RAN_HOT;
  }
  if (has_clock && *launch.cpu_hz < *peers.cpu_hz * kLowClockRatio) {
    return Status::SPEED_LOW_CLOCK;
  }
  return has_heat || has_clock ? Status::SPEED_SLOW
                               : Status::SPEED_SLOW_CONDITIONS_UNKNOWN;
}

std::vector<Residual> LatestResiduals(const PeeredDevice& device) {
  std::vector<Residual> residuals;
  const Launch* last = nullptr;
  for (auto entry = device.launches.rbegin(); entry != device.launches.rend();
       ++entry) {
    const Peers& peers = entry->peers;
    if (!peers.log_latency) continue;
    const Launch& launch = *entry->sample.launch;
    if (last == nullptr || last->receive_time != launch.receive_time ||
        last->run_id != launch.run_id) {
      if (residuals.size() == kJudgedLaunches) break;
      residuals.push_back({.peers = &peers, .cause = CauseOf(launch, peers)});
    }
    last = &launch;
    residuals.back().log_ratio.Add(std::log(entry->sample.value) -
                                   *peers.log_latency);
  }
  return residuals;
}

// Launches of one build share their peers' median, and so its error: more of
// them do not make that smaller.
Difference MeanOf(const std::vector<Residual>& residuals,
                  double peer_variance) {
  Moments own;
  std::map<size_t, std::pair<double, double>>
      groups;  // Own and peers' launches.
  for (const Residual& residual : residuals) {
    own.Add(residual.log_ratio.mean());
    auto& [own_count, peer_count] = groups[residual.peers->group];
    ++own_count;
    peer_count = static_cast<double>(residual.peers->launch_count);
  }
  const double count = own.count();
  double variance = own.variance() / count;
  for (const auto& [group, counts] : groups) {
    variance += std::pow(counts.first / count, 2) * kMedianVariance *
                (peer_variance > 0 ? peer_variance : own.variance()) /
                counts.second;
  }
  return {.head = own.mean(),
          .standard_error = std::sqrt(variance),
          .degrees = count - 1,
          .samples = own.count()};
}

bool IsSlower(const std::vector<Residual>& residuals,
              const SpeedOptions& options) {
  return residuals.size() >= kMinSamples &&
         MeanOf(residuals, options.peer_variance)
                 .PValueAbove(std::log1p(options.margin)) < options.alpha / 2;
}

Status::Speed SpeedOf(const std::vector<Residual>& residuals,
                      const SpeedOptions& options) {
  std::map<Status::Speed, std::vector<Residual>> by_cause;
  for (const Residual& residual : residuals) {
    by_cause[residual.cause].push_back(residual);
  }
  // Heat is no excuse for a device that is also slower when it is cool.
  for (const Status::Speed cause :
       {Status::SPEED_SLOW, Status::SPEED_RAN_HOT, Status::SPEED_LOW_CLOCK}) {
    if (IsSlower(by_cause[cause], options)) return cause;
  }
  if (!IsSlower(residuals, options)) return Status::SPEED_NORMAL;
  const auto time_lost = [](const auto& entry) {
    double sum = 0;
    for (const Residual& residual : entry.second)
      sum += residual.log_ratio.mean();
    return sum;
  };
  return std::max_element(by_cause.begin(), by_cause.end(),
                          [&](const auto& a, const auto& b) {
                            return time_lost(a) < time_lost(b);
                          })
      ->first;
}

}  // namespace

void JudgeSpeed(const PeeredDevice& device, const SpeedOptions& options,
                v1::DeviceStatus* status) {
  const std::vector<Residual> residuals = LatestResiduals(device);
  if (residuals.empty()) return;
  const Difference mean = MeanOf(residuals, options.peer_variance);
  status->set_slowdown(std::expm1(mean.estimate()));
  if (!mean.testable()) return;
  const double half_width = mean.HalfWidth(options.alpha);
  status->set_slowdown_low(std::expm1(mean.estimate() - half_width));
  status->set_slowdown_high(std::expm1(mean.estimate() + half_width));
  status->set_speed(SpeedOf(residuals, options));
}

}  // namespace fleetprof
