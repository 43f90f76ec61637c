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
constexpr size_t kLeastLaunchesSinceChange = 5;
// In standard errors. It is high, since every place in the series is tried.
constexpr double kLeastChangeScore = 4.5;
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

// How many of `residuals`, which are newest first, came after the clearest
// lasting change. All of them if there was none.
size_t SinceLastChange(const std::vector<Residual>& residuals, double margin) {
  std::vector<Moments> earlier(residuals.size() + 1);
  for (size_t i = residuals.size(); i-- > 0;) {
    earlier[i] = earlier[i + 1];
    earlier[i].Add(residuals[i].log_ratio.mean());
  }
  size_t count = residuals.size();
  double clearest = kLeastChangeScore;
  Moments later;
  for (size_t i = 1; i + kMinSamples <= residuals.size(); ++i) {
    later.Add(residuals[i - 1].log_ratio.mean());
    const double step = std::abs(later.mean() - earlier[i].mean());
    if (i < kLeastLaunchesSinceChange || step <= std::log1p(margin) / 2)
      continue;
    PooledVariance within;
    within.Add(later);
    within.Add(earlier[i]);
    const double score =
        step / std::sqrt(within.variance() *
                         (1.0 / later.count() + 1.0 / earlier[i].count()));
    if (score <= clearest) continue;
    clearest = score;
    count = i;
  }
  return count;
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
  std::vector<Residual> residuals = LatestResiduals(device);
  if (residuals.empty()) return;
  const bool was_slow = SpeedOf(residuals, options) == Status::SPEED_SLOW;
  for (size_t before = 0; before != residuals.size();) {
    before = residuals.size();
    residuals.resize(SinceLastChange(residuals, options.margin));
  }
  const Difference mean = MeanOf(residuals, options.peer_variance);
  status->set_slowdown(std::expm1(mean.estimate()));
  if (!mean.testable()) return;
  const double half_width = mean.HalfWidth(options.alpha);
  status->set_slowdown_low(std::expm1(mean.estimate() - half_width));
  status->set_slowdown_high(std::expm1(mean.estimate() + half_width));
  const Status::Speed speed = SpeedOf(residuals, options);
  // Heat that came on top of slowness does not explain it.
  status->set_speed(
      was_slow && speed != Status::SPEED_NORMAL ? Status::SPEED_SLOW : speed);
}

}  // namespace fleetprof
