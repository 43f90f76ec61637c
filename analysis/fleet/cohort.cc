#include "analysis/fleet/cohort.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "analysis/quantile.h"
#include "proto/values.h"
#include "schema/clock.h"

namespace fleetprof {
namespace {

// What the text of a launch's run id and device name usually takes.
constexpr size_t kTextBytes = 48;

CohortSeries SeriesOf(const SeriesKey& key,
                      const std::vector<LaunchSample>& launches,
                      double resolution) {
  std::vector<Sample> samples;
  std::vector<const Sample*> pointers;
  samples.reserve(launches.size());
  pointers.reserve(launches.size());
  for (const LaunchSample& sample : launches) {
    const Launch& launch = *sample.launch;
    samples.push_back({.run_id = launch.run_id,
                       .device = launch.device,
                       .time = launch.receive_time.value_or(absl::UnixEpoch()),
                       .median = sample.median,
                       .p90 = sample.p90,
                       .temperature_celsius = launch.temperature_celsius,
                       .cpu_hz = launch.cpu_hz});
    pointers.push_back(&samples.back());
  }
  Level level(pointers, resolution);
  return {key, std::move(samples), std::move(level)};
}

}  // namespace

CohortKey CohortKey::Of(const v1::Run& run) {
  const Labels& labels = run.labels();
  return {.build = {.model = Label(labels, "model"),
                    .branch = Label(labels, "branch"),
                    .name = Label(labels, "build")},
          .device_type = Label(labels, "device_type")};
}

const std::string* CohortKey::Find(absl::string_view label) const {
  if (label == "model") return &build.model;
  if (label == "branch") return &build.branch;
  if (label == "build") return &build.name;
  return label == "device_type" ? &device_type : nullptr;
}

BuildDates BuildDates::Of(const v1::Run& run) {
  BuildDates dates = {.first_receipt = FromTimestamp(run.receive_time())};
  if (run.context().has_build_time()) {
    dates.built = FromTimestamp(run.context().build_time());
  }
  return dates;
}

void BuildDates::Merge(const BuildDates& other) {
  built = std::min(built, other.built);
  first_receipt = std::min(first_receipt, other.first_receipt);
}

Level::Level(absl::Span<const Sample* const> samples, double resolution)
    : launch_count(samples.size()) {
  // A time of zero is one below the clock's step, and has no logarithm.
  const double least = std::max(resolution, 1.0) / 2;
  std::vector<double> medians;
  absl::flat_hash_map<size_t, size_t> positions;
  const Sample* last = samples.front();
  for (const Sample* sample : samples) {
    medians.push_back(sample->median);
    const size_t hash = absl::Hash<std::string>()(sample->device);
    const auto [position, added] = positions.try_emplace(hash, devices.size());
    if (added) devices.push_back({.name_hash = hash});
    devices[position->second].logs.Add(
        std::log(std::max(sample->median, least)));
    if (sample->time >= last->time) last = sample;
  }
  std::sort(medians.begin(), medians.end());
  p10 = Quantile(medians, 0.1);
  p50 = Quantile(medians, 0.5);
  p90 = Quantile(medians, 0.9);
  newest = last->time;
  newest_run_id = last->run_id;
}

size_t Cohort::Bytes() const {
  size_t bytes = sizeof(Cohort) + runs.size() * sizeof(RunNote);
  for (const CohortSeries& one : series) {
    bytes += sizeof(one) + one.samples.size() * (sizeof(Sample) + kTextBytes) +
             one.level.devices.capacity() * sizeof(Level::Device);
  }
  return bytes;
}

CohortBuilder::CohortBuilder(CohortKey key, const Selector& selector)
    : cohort_{.key = std::move(key)}, launches_({.selector = selector}) {}

void CohortBuilder::Add(const v1::Run& run, double resolution) {
  launches_.AddSummary(run);
  const BuildDates dates = BuildDates::Of(run);
  cohort_.dates.Merge(dates);
  cohort_.last_receipt = std::max(cohort_.last_receipt, dates.first_receipt);
  const bool failed = run.failure_count() > 0;
  cohort_.failed_runs += failed ? 1 : 0;
  cohort_.runs.push_back(
      {Label(run.labels(), "device"), dates.first_receipt, failed});

  const v1::Context& context = run.context();
  if (run.latencies().empty()) {
    untimed_runs_without_launch_id_ += context.launch_id().empty() ? 1 : 0;
  } else if (absl::StartsWith(run.format(), "etdump")) {
    // An ETDump does not say what a tick is.
    const Layout silent;
    runs_with_assumed_clock_ += ClockIsAssumed(silent, context.clock()) ? 1 : 0;
    resolution = std::max(
        resolution, ScaleOf(RawUnit::kTicks, silent, context.clock()).factor);
  }
  cohort_.resolution = std::max(cohort_.resolution, resolution);
}

std::shared_ptr<const Cohort> CohortBuilder::Finish() && {
  const LaunchSet launches = std::move(launches_).Finish();
  for (const SeriesKey& key : LatencySeries(launches)) {
    cohort_.series.push_back(
        SeriesOf(key, launches.series.at(key), cohort_.resolution));
  }
  cohort_.runs.shrink_to_fit();
  cohort_.tally = launches.tally;
  cohort_.tally.runs_with_assumed_clock = runs_with_assumed_clock_;
  cohort_.tally.runs_without_launch_id -= untimed_runs_without_launch_id_;
  return std::make_shared<const Cohort>(std::move(cohort_));
}

}  // namespace fleetprof
