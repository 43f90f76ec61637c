#include "analysis/compare/noise.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include "analysis/judge/evidence.h"
#include "analysis/quantile.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr int kSplits = 400;
constexpr double kSupportedShare = 0.9;
constexpr double kMostLaunchesAsked = 1e6;

// The logarithms of launch medians, by device.
using DeviceLogs = std::vector<std::vector<double>>;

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

v1::CellNoise NoiseOfCase(const Case& one, const std::string& build,
                          double margin) {
  const Series& series = *one.Find(one.Headline());
  v1::CellNoise cell;
  SetKey(one.key, &cell);
  cell.set_unit(series.kind.unit);
  cell.set_metric(std::string(one.Headline()));
  cell.set_phase(PhaseOf(one.Headline()));
  cell.set_build(build);

  std::map<std::string, std::vector<double>> by_device;
  std::vector<double> medians;
  const double tick = series.tick;
  for (size_t i = 0; i < one.launches.size(); ++i) {
    if (std::isnan(series.values[i])) continue;
    by_device[one.launches[i]->device].push_back(
        LogOfTime(series.values[i], tick));
    medians.push_back(series.values[i]);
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
    const std::map<std::string, LaunchSet>& builds, double margin,
    const AliveCheck& alive) {
  RETURN_IF_ERROR(ValidateMargin(margin));
  LaunchTally tally;
  std::map<CaseKey, std::pair<const Case*, const std::string*>> largest;
  for (const auto& [build, launches] : builds) {
    tally.Add(launches.tally);
    for (const Case& one : launches.cases) {
      if (one.Headline().empty() || one.only_loads() ||
          !one.Find(one.Headline())->is_positive())
        continue;
      auto& chosen = largest.try_emplace(one.key, &one, &build).first->second;
      if (one.launches.size() >= chosen.first->launches.size()) {
        chosen = {&one, &build};
      }
    }
  }
  v1::MeasureNoiseResponse answer;
  answer.set_margin(margin);
  for (const std::string& note : DescribeTally(tally))
    answer.add_warnings(note);
  for (const auto& [key, chosen] : largest) {
    RETURN_IF_ERROR(alive());
    *answer.add_cells() = NoiseOfCase(*chosen.first, *chosen.second, margin);
  }
  if (std::any_of(
          answer.cells().begin(), answer.cells().end(),
          [](const auto& cell) { return !cell.has_supported_margin(); })) {
    answer.add_warnings(
        "a margin takes at least 6 launches of one build, 3 for each half");
  }
  return answer;
}

v1::MeasureNoiseResponse MeasurePairNoise(const Judgement& judgement,
                                          double margin) {
  v1::MeasureNoiseResponse answer;
  answer.set_margin(margin);
  for (const auto& [match, lineup, judged, twin] : judgement.rulings) {
    if (lineup.pair_count() == 0 || judged.only_for_blame() ||
        match.head->only_loads()) {
      continue;
    }
    const absl::string_view metric = match.head->Headline(match.base);
    const Axis axis = lineup.AxisOf(metric);
    const Difference pairs = lineup.Estimate(lineup.Places(metric, axis));
    if (pairs.samples == 0) continue;
    v1::CellNoise& cell = *answer.add_cells();
    SetKey(KeyOf(judged), &cell);
    cell.set_metric(std::string(metric));
    cell.set_phase(judged.phase());
    cell.set_launch_count(pairs.samples);
    cell.set_device_count(lineup.device_count());
    cell.set_latency(axis.ValueAt(pairs.base));
    if (!pairs.testable()) continue;
    cell.set_pair_noise(
        axis.ChangeAt(pairs.standard_error * std::sqrt(pairs.samples)));
    cell.set_supported_margin(axis.ChangeAt(pairs.HalfWidth(kAlpha)));
    // Chance takes about a fifth of the margin from the interval.
    cell.set_launches_for_margin(
        pairs.SamplesFor(0.8 * axis.Distance(margin), kAlpha));
  }
  return answer;
}

}  // namespace fleetprof
