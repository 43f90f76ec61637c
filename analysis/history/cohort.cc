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

CohortKey CohortKey::Of(const v1::Run& run) {
  const Labels& labels = run.labels();
  return {.model = Label(labels, "model"),
          .branch = Label(labels, "branch"),
          .build = Label(labels, "build"),
          .device_type = Label(labels, "device_type")};
}

const std::string* CohortKey::Find(absl::string_view label) const {
  if (label == "model") return &model;
  if (label == "branch") return &branch;
  if (label == "build") return &build;
  return label == "device_type" ? &device_type : nullptr;
}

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

CohortBuilder::CohortBuilder(CohortKey key, const Selector& selector)
    : cohort_{.key = std::move(key)}, launches_(selector) {}

void CohortBuilder::Add(const v1::Run& run, const RunSamples& samples) {
  launches_.Add(run, samples);
  const absl::Time receipt = FromTimestamp(run.receive_time());
  cohort_.first_receipt = std::min(cohort_.first_receipt, receipt);
  cohort_.last_receipt = std::max(cohort_.last_receipt, receipt);
  const bool failed = run.failure_count() > 0;
  cohort_.failed_runs += failed ? 1 : 0;
  cohort_.runs.push_back({Label(run.labels(), "device"), receipt, failed});
}

std::shared_ptr<const Cohort> CohortBuilder::Finish() && {
  cohort_.launches = std::move(launches_).Finish();
  for (const Case& one : cohort_.launches.cases) {
    std::optional<Level>& level = cohort_.levels.emplace_back();
    if (const absl::string_view metric = one.Headline(); !metric.empty()) {
      level.emplace(SamplesOf(one, metric), one.Find(metric)->tick);
    }
  }
  cohort_.runs.shrink_to_fit();
  return std::make_shared<const Cohort>(std::move(cohort_));
}

}  // namespace fleetprof
