#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include "analysis/compare/compare.h"
#include "analysis/compare/evidence.h"
#include "analysis/quantile.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr int kSplits = 400;
constexpr double kSupportedShare = 0.9;
constexpr double kMostLaunchesAsked = 1e6;

// The logarithms of launch medians, by device.
using DeviceLogs = std::vector<std::vector<double>>;

// Of builds with equally many launches, the latest.
std::string BuildWithMostLaunches(const Samples& samples) {
  std::map<std::string, size_t> counts;
  std::string build;
  size_t most = 0;
  for (const LaunchSample& sample : samples) {
    const size_t count = ++counts[sample.launch->build];
    if (count < most) continue;
    most = count;
    build = sample.launch->build;
  }
  return build;
}

// Deals each device's launches to the two sides in turn.
Difference SplitAtRandom(DeviceLogs& devices, std::mt19937& random) {
  std::shuffle(devices.begin(), devices.end(), random);
  std::vector<DeviceSamples> split(devices.size());
  bool to_base = true;
  for (size_t i = 0; i < devices.size(); ++i) {
    std::shuffle(devices[i].begin(), devices[i].end(), random);
    for (const double value : devices[i]) {
      (to_base ? split[i].base : split[i].head).Add(value);
      to_base = !to_base;
    }
  }
  return EstimateDifference(split);
}

void TrySplits(DeviceLogs devices, double rounding, double tried,
               v1::CellNoise* cell) {
  const Margin margin(tried);
  std::mt19937 random(kSplits);  // NOLINT(cert-msc51-cpp): meant to repeat.
  std::vector<double> margins;
  double alarms = 0;
  uint32_t samples = 0;
  for (int i = 0; i < kSplits; ++i) {
    const Evidence evidence = {SplitAtRandom(devices, random), rounding};
    if (!evidence.sufficient()) continue;
    const auto [low, high] = evidence.IntervalAt(kAlpha);
    margins.push_back(std::max(-std::expm1(low), std::expm1(high)));
    alarms += low > margin.high || high < margin.low ? 1 : 0;
    samples = evidence.difference.samples;
  }
  if (margins.empty()) return;
  std::sort(margins.begin(), margins.end());
  const double supported = Quantile(margins, kSupportedShare);
  cell->set_supported_margin(supported);
  cell->set_false_alarm_rate(alarms / static_cast<double>(margins.size()));
  // No number of launches gets below the clock's own rounding.
  if (margin.high <= rounding) return;
  const double shrink =
      (std::log1p(supported) - rounding) / (margin.high - rounding);
  cell->set_launches_for_margin(static_cast<uint32_t>(std::clamp<double>(
      std::ceil(samples * shrink * shrink), kMinSamples, kMostLaunchesAsked)));
}

v1::CellNoise NoiseOfCell(const SeriesKey& key, const Samples& samples,
                          double margin) {
  v1::CellNoise cell;
  cell.set_model(key.model);
  cell.set_method(key.method);
  cell.set_signature(key.signature);
  cell.set_device_type(key.device_type);
  cell.set_unit(key.unit);
  cell.set_traced(key.traced);
  cell.set_phase(key.phase);
  cell.set_build(BuildWithMostLaunches(samples));

  std::map<std::string, std::vector<double>> by_device;
  std::vector<double> medians;
  double tick = 0;
  for (const LaunchSample& sample : samples) {
    const Launch& launch = *sample.launch;
    if (launch.build != cell.build()) continue;
    by_device[launch.device].push_back(LogOfTime(sample.median, launch.tick));
    medians.push_back(sample.median);
    tick = std::max(tick, launch.tick);
  }
  cell.set_launch_count(medians.size());
  cell.set_device_count(by_device.size());
  cell.set_latency(Median(std::move(medians)));

  DeviceLogs devices;
  PooledVariance within;
  for (auto& [device, logs] : by_device) {
    Moments moments;
    for (const double value : logs) moments.Add(value);
    within.Add(moments);
    devices.push_back(std::move(logs));
  }
  if (within.degrees() > 0) {
    cell.set_launch_noise(std::expm1(std::sqrt(within.variance())));
  }
  TrySplits(std::move(devices),
            std::log1p(tick / std::max(tick, cell.latency())), margin, &cell);
  return cell;
}

}  // namespace

absl::StatusOr<v1::MeasureNoiseResponse> MeasureNoise(
    const LaunchSet& launches, const CompareOptions& options) {
  RETURN_IF_ERROR(ValidateMargin(options.margin));
  v1::MeasureNoiseResponse answer;
  answer.set_margin(options.margin);
  for (const std::string& note : DescribeTally(launches.tally)) {
    answer.add_warnings(note);
  }
  for (const SeriesKey& key : LatencySeries(launches)) {
    if (options.alive) RETURN_IF_ERROR(options.alive());
    *answer.add_cells() =
        NoiseOfCell(key, launches.series.at(key), options.margin);
  }
  if (std::any_of(
          answer.cells().begin(), answer.cells().end(),
          [](const auto& cell) { return !cell.has_supported_margin(); })) {
    answer.add_warnings(
        "a margin takes at least 6 launches of one build, 3 for each half");
  }
  return answer;
}

}  // namespace fleetprof
