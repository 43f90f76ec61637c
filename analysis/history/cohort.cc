#include "analysis/history/cohort.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "analysis/judge/evidence.h"
#include "analysis/quantile.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// What a launch's text and its share of the pointers to it usually take.
constexpr size_t kLaunchExtraBytes = 96;
// The same for an entry of a case's metrics.
constexpr size_t kSeriesBytes = 128;

}  // namespace

std::vector<Sample> SamplesOf(const Case& one, absl::string_view metric) {
  const Series* const series = one.Find(metric);
  if (series == nullptr || !series->has_values()) return {};
  std::vector<Sample> samples;
  samples.reserve(one.launches.size());
  for (size_t i = 0; i < one.launches.size(); ++i) {
    if (std::isnan(series->values[i])) continue;
    samples.push_back({one.launches[i].get(), series->values[i]});
  }
  return samples;
}

Level::Level(absl::Span<const Sample> samples, double tick)
    : launch_count(samples.size()), newest(samples.front()) {
  std::vector<double> values;
  absl::flat_hash_map<size_t, size_t> positions;
  for (const Sample& sample : samples) {
    values.push_back(sample.value);
    const size_t hash = absl::Hash<std::string>()(sample.launch->device);
    const auto [position, added] = positions.try_emplace(hash, devices.size());
    if (added) devices.push_back({.name_hash = hash});
    devices[position->second].logs.Add(LogOfTime(sample.value, tick));
    if (sample.time() >= newest.time()) newest = sample;
  }
  std::ranges::sort(values);
  p10 = Quantile(values, 0.1);
  p50 = Quantile(values, 0.5);
  p90 = Quantile(values, 0.9);
}

size_t Cohort::Bytes() const {
  size_t bytes = sizeof(Cohort) + runs.size() * sizeof(RunNote) +
                 launches.failures.size() * (sizeof(Failure) + sizeof(Launch));
  for (const Case& one : launches.cases) {
    bytes += sizeof(Case) + sizeof(Level) + one.metrics.size() * kSeriesBytes +
             one.launches.size() * (sizeof(Launch) + kLaunchExtraBytes +
                                    one.metrics.size() * sizeof(double));
  }
  return bytes;
}

std::shared_ptr<const Cohort> MakeCohort(CohortKey key, LaunchSet launches,
                                         std::vector<RunNote> runs) {
  Cohort cohort = {.key = std::move(key),
                   .launches = std::move(launches),
                   .runs = std::move(runs)};
  cohort.runs.shrink_to_fit();
  for (const RunNote& run : cohort.runs) {
    cohort.first_receipt = std::min(cohort.first_receipt, run.time);
    cohort.last_receipt = std::max(cohort.last_receipt, run.time);
    cohort.failed_runs += run.failed ? 1 : 0;
  }
  for (const Case& one : cohort.launches.cases) {
    std::optional<Level>& level = cohort.levels.emplace_back();
    if (const absl::string_view metric = one.Headline(); !metric.empty()) {
      level.emplace(SamplesOf(one, metric), one.Find(metric)->tick);
    }
  }
  return std::make_shared<const Cohort>(std::move(cohort));
}

CohortBuilder::CohortBuilder(CohortKey key, const Selector& selector)
    : key_(std::move(key)), launches_(selector) {}

void CohortBuilder::Add(const v1::Run& run, const RunSamples& samples) {
  launches_.Add(run, samples);
  runs_.push_back({Label(run.labels(), "device"),
                   FromTimestamp(run.receive_time()), run.failure_count() > 0});
}

std::shared_ptr<const Cohort> CohortBuilder::Finish() && {
  return MakeCohort(std::move(key_), std::move(launches_).Finish(),
                    std::move(runs_));
}

}  // namespace fleetprof
