#include "analysis/launches/collector.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "analysis/blocks.h"
#include "analysis/launches/operator_catalog.h"
#include "analysis/launches/operator_medians.h"
#include "analysis/names/names.h"
#include "analysis/quantile.h"
#include "analysis/stats/weighted_median.h"
#include "base/status.h"
#include "proto/values.h"
#include "schema/clock.h"

namespace fleetprof {
namespace {

constexpr size_t kMostNamingProblems = 5;

// One launch in one series, while its runs still arrive.
struct OpenSample {
  uint32_t count = 0;
  std::vector<double> totals;
  std::vector<Weighted> run_medians;  // From summaries, as is the next.
  std::vector<Weighted> run_p90s;
  std::shared_ptr<const OperatorList> operators;
  OperatorMedians operator_medians;
};

struct OpenLaunch {
  std::shared_ptr<Launch> launch;
  std::map<SeriesKey, OpenSample> samples;
};

bool IsSampled(v1::Phase phase) {
  return phase == v1::PHASE_LOAD || phase == v1::PHASE_FIRST ||
         phase == v1::PHASE_STEADY;
}

std::shared_ptr<Launch> StartLaunch(const v1::Run& run) {
  auto launch = std::make_shared<Launch>();
  const v1::Context& context = run.context();
  launch->run_id = run.has_receive_time() ? run.id() : "";
  launch->device = Label(run.labels(), "device");
  launch->build = Label(run.labels(), "build");
  launch->branch = Label(run.labels(), "branch");
  launch->backend = Label(run.labels(), "backend");
  if (run.has_receive_time()) {
    launch->receive_time = FromTimestamp(run.receive_time());
  }
  if (context.has_device_time()) {
    launch->device_time = FromTimestamp(context.device_time());
  }
  if (context.has_build_time()) {
    launch->build_time = FromTimestamp(context.build_time());
  }
  launch->tracing_level = context.tracing_level();
  return launch;
}

void NoteConditions(const v1::Conditions& conditions, Launch* launch) {
  if (conditions.has_temperature_celsius()) {
    const double celsius = conditions.temperature_celsius();
    launch->temperature_celsius =
        std::max(celsius, launch->temperature_celsius.value_or(celsius));
  }
  if (const auto& clocks = conditions.cpu_hz(); !clocks.empty()) {
    const double hz =
        std::accumulate(clocks.begin(), clocks.end(), 0.0) / clocks.size();
    launch->cpu_hz = std::min(hz, launch->cpu_hz.value_or(hz));
  }
  if (launch->governor.empty()) launch->governor = conditions.governor();
}

SeriesKey KeyOf(const v1::Run& run, absl::string_view method,
                absl::string_view signature, v1::Unit unit, v1::Phase phase) {
  return {.model = Label(run.labels(), "model"),
          .method = std::string(method),
          .signature = std::string(signature),
          .device_type = Label(run.labels(), "device_type"),
          .unit = unit,
          .traced = run.traced(),
          .phase = phase};
}

LaunchSample CloseSample(OpenSample open,
                         std::shared_ptr<const Launch> launch) {
  LaunchSample sample = {.launch = std::move(launch), .count = open.count};
  if (!open.totals.empty()) {
    std::sort(open.totals.begin(), open.totals.end());
    const auto weight = static_cast<double>(open.totals.size());
    open.run_medians.push_back({Quantile(open.totals, 0.5), weight});
    open.run_p90s.push_back({Quantile(open.totals, 0.9), weight});
  }
  sample.median = WeightedMedian(std::move(open.run_medians));
  sample.p90 = WeightedMedian(std::move(open.run_p90s));
  if (open.operators != nullptr) {
    sample.operator_times =
        std::move(open.operator_medians).Finish(open.operators->size());
    sample.operators = std::move(open.operators);
  }
  return sample;
}

}  // namespace

class LaunchCollector::State {
 public:
  explicit State(LaunchOptions options)
      : options_(std::move(options)), name_cache_(options_.artifacts) {}

  void Add(const RunView& view) {
    const Layout& layout = *view.index->layout;
    const v1::Clock& clock = view.run.context().clock();
    OpenLaunch& open = LaunchOf(view.run);
    if (layout.blocks.empty()) {
      tally_.failed_blocks += view.run.failure_count();
      return;
    }
    if (ClockIsAssumed(layout, clock)) ++tally_.runs_with_assumed_clock;
    const std::shared_ptr<const Names> names = NamesOf(view);
    const std::vector<BlockFacts> facts =
        DescribeBlocks(view.run, *view.index, names->methods());

    struct Group {
      std::vector<uint32_t> blocks;
      std::vector<double> totals;
    };
    std::map<
        std::tuple<absl::string_view, absl::string_view, v1::Unit, v1::Phase>,
        Group>
        groups;
    for (uint32_t i = 0; i < facts.size(); ++i) {
      if (!Admit(facts[i])) continue;
      const Block& block = layout.blocks[i];
      const int32_t total = view.index->shapes[block.shape].total_slot;
      const EventKey& key = layout.keys[layout.shapes[block.shape][total].key];
      const Scale scale = ScaleOf(key.unit, layout, clock);
      open.launch->tick = scale(std::max(key.resolution, 1U));
      Group& group = groups[{facts[i].method, facts[i].signature, scale.unit,
                             facts[i].phase}];
      group.blocks.push_back(i);
      group.totals.push_back(scale(view.durations[block.first_span + total]));
    }
    for (const auto& [key, group] : groups) {
      const auto& [method, signature, unit, phase] = key;
      OpenSample& sample =
          open.samples[KeyOf(view.run, method, signature, unit, phase)];
      sample.count += group.totals.size();
      sample.totals.insert(sample.totals.end(), group.totals.begin(),
                           group.totals.end());
      if (options_.operators && phase != v1::PHASE_LOAD) {
        AddOperators(catalog_.Measure(view, names, method, group.blocks),
                     group.blocks.size(), &sample);
      }
    }
  }

  void AddSummary(const v1::Run& run) {
    OpenLaunch& open = LaunchOf(run);
    tally_.failed_blocks += run.failure_count();
    for (const v1::Latency& latency : run.latencies()) {
      if (!IsSampled(latency.phase()) ||
          !options_.selector.MatchesMethod(latency.method())) {
        continue;
      }
      OpenSample& sample =
          open.samples[KeyOf(run, latency.method(), latency.signature(),
                             latency.unit(), latency.phase())];
      const double weight = latency.count();
      sample.count += latency.count();
      sample.run_medians.push_back({latency.p50(), weight});
      sample.run_p90s.push_back({latency.p90(), weight});
    }
  }

  LaunchSet Finish() {
    LaunchSet set = {.tally = std::move(tally_)};
    for (OpenLaunch& open : launches_) {
      for (auto& [key, sample] : open.samples) {
        set.series[key].push_back(CloseSample(std::move(sample), open.launch));
      }
    }
    return set;
  }

 private:
  OpenLaunch& LaunchOf(const v1::Run& run) {
    const v1::Context& context = run.context();
    ++tally_.runs;
    if (context.dropped_events() > 0) ++tally_.runs_with_dropped_events;
    size_t position = launches_.size();
    if (context.launch_id().empty()) {
      ++tally_.runs_without_launch_id;
    } else {
      position = positions_
                     .try_emplace(std::tuple(context.launch_id(),
                                             Label(run.labels(), "device"),
                                             Label(run.labels(), "build")),
                                  position)
                     .first->second;
    }
    if (position == launches_.size()) {
      launches_.push_back({.launch = StartLaunch(run)});
    }
    OpenLaunch& open = launches_[position];
    NoteConditions(context.conditions_before(), open.launch.get());
    NoteConditions(context.conditions_after(), open.launch.get());
    return open;
  }

  // Whether the block becomes part of a sample. Counts it if it is left out.
  bool Admit(const BlockFacts& facts) {
    if (facts.phase == v1::PHASE_UNSPECIFIED ||
        !options_.selector.MatchesMethod(facts.method)) {
      return false;
    }
    if (facts.failed) {
      ++tally_.failed_blocks;
    } else if (facts.logged_intermediates) {
      ++tally_.blocks_with_intermediates;
    }
    return facts.usable() && IsSampled(facts.phase);
  }

  // Names are an extra, so a file that cannot be read only leaves a note.
  std::shared_ptr<const Names> NamesOf(const RunView& view) {
    if (!options_.artifacts || view.run.artifacts().empty()) return no_names_;
    const auto names = name_cache_.For(view);
    if (!names.ok()) {
      NoteNamingProblem(std::string(names.status().message()));
      return no_names_;
    }
    for (const std::string& warning : (*names)->warnings()) {
      NoteNamingProblem(warning);
    }
    return *names;
  }

  void NoteNamingProblem(const std::string& problem) {
    if (tally_.naming_problems.size() < kMostNamingProblems) {
      tally_.naming_problems.insert(problem);
    }
  }

  void AddOperators(RunOperators run, size_t inferences, OpenSample* sample) {
    if (sample->operators != nullptr && sample->operators != run.list) {
      run = catalog_.Extend(*sample->operators, run);
    }
    sample->operators = std::move(run.list);
    sample->operator_medians.Add(std::move(run.medians),
                                 static_cast<double>(inferences));
  }

  const LaunchOptions options_;
  const std::shared_ptr<const Names> no_names_ = std::make_shared<Names>();
  NameCache name_cache_;
  OperatorCatalog catalog_;
  std::vector<OpenLaunch> launches_;  // Oldest first.
  // By launch id, device and build.
  absl::flat_hash_map<std::tuple<std::string, std::string, std::string>, size_t>
      positions_;
  LaunchTally tally_;
};

LaunchCollector::LaunchCollector(LaunchOptions options)
    : state_(std::make_unique<State>(std::move(options))) {}

LaunchCollector::~LaunchCollector() = default;

void LaunchCollector::Add(const RunView& view) { state_->Add(view); }

void LaunchCollector::AddSummary(const v1::Run& run) {
  state_->AddSummary(run);
}

LaunchSet LaunchCollector::Finish() && { return state_->Finish(); }

absl::StatusOr<LaunchSet> CollectLaunches(const RunSource& runs,
                                          LaunchOptions options) {
  LaunchCollector collector(std::move(options));
  RETURN_IF_ERROR(runs([&collector](const RunView& view) {
    collector.Add(view);
    return absl::OkStatus();
  }));
  return std::move(collector).Finish();
}

}  // namespace fleetprof
