#include "analysis/history/cohort_codec.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "analysis/history/cohort.pb.h"
#include "google/protobuf/arena.h"

namespace fleetprof {
namespace {

using Kept = stored::Launches;

void Keep(const Launch& launch, Kept::Launch* kept) {
  kept->set_run_id(launch.run_id);
  kept->set_device(launch.device);
  if (const auto& time = launch.receive_time) {
    kept->set_receive_time(absl::ToUnixNanos(*time));
  }
  if (const auto& time = launch.device_time) {
    kept->set_device_time(absl::ToUnixNanos(*time));
  }
  if (const auto& celsius = launch.temperature_celsius) {
    kept->set_temperature_celsius(*celsius);
  }
  if (launch.cpu_hz) kept->set_cpu_hz(*launch.cpu_hz);
  kept->set_governor(launch.governor);
  kept->set_tracing_level(launch.tracing_level);
  kept->set_pair(launch.pair);
  kept->set_in_experiment(launch.in_experiment);
  kept->set_turn_count(launch.turn_count);
  kept->set_turn_length(launch.turn_length);
}

Launch Restore(const Kept::Launch& kept) {
  Launch launch = {
      .run_id = kept.run_id(),
      .device = kept.device(),
      .governor = kept.governor(),
      .tracing_level = static_cast<v1::TracingLevel>(kept.tracing_level()),
      .pair = kept.pair(),
      .in_experiment = kept.in_experiment(),
      .turn_count = kept.turn_count(),
      .turn_length = kept.turn_length()};
  if (kept.has_receive_time()) {
    launch.receive_time = absl::FromUnixNanos(kept.receive_time());
  }
  if (kept.has_device_time()) {
    launch.device_time = absl::FromUnixNanos(kept.device_time());
  }
  if (kept.has_temperature_celsius()) {
    launch.temperature_celsius = kept.temperature_celsius();
  }
  if (kept.has_cpu_hz()) launch.cpu_hz = kept.cpu_hz();
  return launch;
}

void Keep(const Series& series, Kept::Series* kept) {
  kept->set_unit(series.kind.unit);
  kept->set_unit_name(series.kind.unit_name);
  kept->set_better(static_cast<uint32_t>(series.kind.better));
  kept->set_mixed(series.mixed);
  kept->set_tick(series.tick);
  kept->mutable_values()->Add(series.values.begin(), series.values.end());
  for (const std::vector<double>& turns : series.turns) {
    kept->add_turns()->mutable_values()->Add(turns.begin(), turns.end());
  }
}

Series Restore(const Kept::Series& kept) {
  Series series = {
      .kind = {static_cast<v1::Unit>(kept.unit()), kept.unit_name(),
               static_cast<Better>(kept.better())},
      .mixed = kept.mixed(),
      .tick = kept.tick(),
      .values = {kept.values().begin(), kept.values().end()}};
  for (const Kept::Turns& turns : kept.turns()) {
    series.turns.emplace_back(turns.values().begin(), turns.values().end());
  }
  return series;
}

Kept Keep(const LaunchSet& set) {
  Kept kept;
  absl::flat_hash_map<const Launch*, uint32_t> positions;
  const auto position_of = [&](const std::shared_ptr<const Launch>& launch) {
    const auto [at, added] =
        positions.try_emplace(launch.get(), positions.size());
    if (added) Keep(*launch, kept.add_launches());
    return at->second;
  };
  for (const Case& one : set.cases) {
    Kept::Case& own = *kept.add_cases();
    SetKey(one.key, own.mutable_key());
    own.set_program(one.program.sha256);
    own.set_trunk(one.program.trunk);
    own.set_operator_types(one.program.operator_types);
    own.set_operator_count(one.program.operator_count);
    for (const auto& launch : one.launches)
      own.add_launches(position_of(launch));
    for (const bool wrong : one.wrong) own.add_wrong(wrong);
    for (const auto& [metric, series] : one.metrics) {
      Kept::Series* const values = own.add_metrics();
      values->set_metric(metric);
      Keep(series, values);
    }
  }
  for (const Failure& failure : set.failures) {
    Kept::Failure& own = *kept.add_failures();
    SetKey(failure.key, own.mutable_key());
    own.set_launch(position_of(failure.launch));
    own.set_wrong(failure.wrong);
  }
  for (const auto count : LaunchTally::kCounts)
    kept.add_tally(set.tally.*count);
  return kept;
}

LaunchSet Restore(const Kept& kept) {
  std::vector<std::shared_ptr<const Launch>> launches;
  launches.reserve(kept.launches_size());
  for (const Kept::Launch& launch : kept.launches()) {
    launches.push_back(std::make_shared<const Launch>(Restore(launch)));
  }
  LaunchSet set;
  set.cases.reserve(kept.cases_size());
  for (const Kept::Case& own : kept.cases()) {
    Case& one = set.cases.emplace_back(
        Case{.key = KeyOf(own.key()),
             .program = {own.program(), own.trunk(), own.operator_types(),
                         own.operator_count()},
             .wrong = {own.wrong().begin(), own.wrong().end()}});
    one.launches.reserve(own.launches_size());
    for (const uint32_t at : own.launches())
      one.launches.push_back(launches[at]);
    for (const Kept::Series& series : own.metrics()) {
      one.metrics.emplace(series.metric(), Restore(series));
    }
  }
  for (const Kept::Failure& own : kept.failures()) {
    set.failures.push_back(
        {KeyOf(own.key()), launches[own.launch()], own.wrong()});
  }
  for (int i = 0; i < kept.tally_size(); ++i) {
    set.tally.*LaunchTally::kCounts[i] = kept.tally(i);
  }
  return set;
}

// One allocation serves all of a usual summary's parts.
class Parsed {
 public:
  explicit Parsed(absl::string_view data) {
    kept_->ParseFromArray(data.data(), static_cast<int>(data.size()));
  }
  const Kept& operator*() const { return *kept_; }

 private:
  alignas(std::max_align_t) char first_block_[8192];
  google::protobuf::Arena arena_{first_block_, sizeof(first_block_)};
  Kept* const kept_ = google::protobuf::Arena::CreateMessage<Kept>(&arena_);
};

}  // namespace

std::string EncodeLaunches(const LaunchSet& launches) {
  return Keep(launches).SerializeAsString();
}

LaunchSet DecodeLaunches(absl::string_view data) {
  return Restore(*Parsed(data));
}

std::string EncodeCohort(const Cohort& cohort) {
  Kept kept = Keep(cohort.launches);
  for (const RunNote& run : cohort.runs) {
    kept.add_run_devices(run.device);
    kept.add_run_times(absl::ToUnixNanos(run.time));
    kept.add_run_failures(run.failed);
  }
  return kept.SerializeAsString();
}

std::shared_ptr<const Cohort> DecodeCohort(CohortKey key,
                                           absl::string_view data) {
  const Parsed parsed(data);
  const Kept& kept = *parsed;
  std::vector<RunNote> runs;
  runs.reserve(kept.run_devices_size());
  for (int i = 0; i < kept.run_devices_size(); ++i) {
    runs.push_back({kept.run_devices(i), absl::FromUnixNanos(kept.run_times(i)),
                    kept.run_failures(i)});
  }
  return MakeCohort(std::move(key), Restore(kept), std::move(runs));
}

}  // namespace fleetprof
