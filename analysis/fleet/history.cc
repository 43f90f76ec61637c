#include "analysis/fleet/history.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "proto/values.h"
#include "schema/clock.h"

namespace fleetprof {
namespace {

absl::flat_hash_set<absl::string_view> BuildsWithSteadyState(
    const LaunchSet& launches, SeriesKey key) {
  key.phase = v1::PHASE_STEADY;
  absl::flat_hash_set<absl::string_view> builds;
  const auto steady = launches.series.find(key);
  if (steady == launches.series.end()) return builds;
  for (const LaunchSample& sample : steady->second) {
    builds.insert(sample.launch->build);
  }
  return builds;
}

void AddLines(const std::string& branch, const LaunchSet& launches,
              std::vector<Line>* lines) {
  for (const auto& [key, samples] : launches.series) {
    if (key.phase != v1::PHASE_STEADY && key.phase != v1::PHASE_FIRST) continue;
    absl::flat_hash_set<absl::string_view> warm;
    if (key.phase == v1::PHASE_FIRST)
      warm = BuildsWithSteadyState(launches, key);
    Line line = {.key = key, .branch = branch};
    for (const LaunchSample& sample : samples) {
      if (!warm.contains(sample.launch->build)) line.samples.push_back(&sample);
    }
    if (!line.samples.empty()) lines->push_back(std::move(line));
  }
}

void TallySummary(const v1::Run& run, LaunchTally* tally) {
  const v1::Context& context = run.context();
  ++tally->runs;
  tally->failed_blocks += run.failure_count();
  if (run.latencies().empty()) return;
  if (context.launch_id().empty()) ++tally->runs_without_launch_id;
  if (context.dropped_events() > 0) ++tally->runs_with_dropped_events;
  // An ETDump does not say what a tick is.
  if (absl::StartsWith(run.format(), "etdump") &&
      ClockIsAssumed(Layout(), context.clock())) {
    ++tally->runs_with_assumed_clock;
  }
}

}  // namespace

Build& HistoryBuilder::BuildOf(const v1::Run& run, const PlaceKey& key,
                               Place& place) {
  const std::string& name = Label(run.labels(), "build");
  Build*& build = place.builds[name];
  if (build != nullptr) return *build;
  const auto entry = history_.builds.try_emplace(
      {key.model, key.branch, name},
      Build{.model = key.model,
            .branch = key.branch,
            .name = name,
            .first_receipt = FromTimestamp(run.receive_time()),
            .rank = history_.run_count});
  build = &entry.first->second;
  return *build;
}

void HistoryBuilder::Add(const v1::Run& run) {
  TallySummary(run, &tally_);
  const bool failed = run.failure_count() > 0;
  const PlaceKey key = {.model = Label(run.labels(), "model"),
                        .device_type = Label(run.labels(), "device_type"),
                        .branch = Label(run.labels(), "branch")};
  OpenPlace& open = open_.try_emplace(key, selector_).first->second;
  open.launches.AddSummary(run);
  Place& place = open.place;
  Build& build = BuildOf(run, key, place);
  if (!build.build_time && run.context().has_build_time()) {
    build.build_time = FromTimestamp(run.context().build_time());
  }
  place.runs.push_back({FromTimestamp(run.receive_time()), &build, failed});

  DeviceRuns& device = history_.devices[Label(run.labels(), "device")];
  ++device.count;
  device.failed += failed ? 1 : 0;
  device.recent_failures <<= 1;
  device.recent_failures[0] = failed;
  ++history_.run_count;
  history_.failed_run_count += failed ? 1 : 0;
}

absl::StatusOr<History> HistoryBuilder::Finish(const BuildDater& date) && {
  for (auto& [key, open] : open_) {
    open.place.launches = std::move(open.launches).Finish();
    history_.places[key] = std::move(open.place);
  }
  history_.warnings = DescribeTally(tally_);
  std::vector<Build*> builds;
  for (auto& [key, build] : history_.builds) {
    if (date && !build.build_time && !build.name.empty()) {
      RETURN_IF_ERROR(date(build));
    }
    builds.push_back(&build);
  }
  const auto order = [](const Build* build) {
    return std::tuple(build->build_time.value_or(build->first_receipt),
                      build->first_receipt, build->rank);
  };
  std::sort(builds.begin(), builds.end(), [&](const Build* a, const Build* b) {
    return order(a) < order(b);
  });
  int64_t rank = 0;
  for (Build* build : builds) build->rank = rank++;
  return std::move(history_);
}

std::vector<Line> LatencyLines(const History& history) {
  std::vector<Line> lines;
  for (const auto& [key, place] : history.places) {
    AddLines(key.branch, place.launches, &lines);
  }
  return lines;
}

absl::Time TimeOf(const LaunchSample& sample) {
  return sample.launch->receive_time.value_or(absl::UnixEpoch());
}

}  // namespace fleetprof
