#include "analysis/measure/collector.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "analysis/block_groups.h"
#include "analysis/measure/open_case.h"
#include "analysis/measure/operator_catalog.h"
#include "analysis/measure/readings.h"
#include "analysis/names/names.h"
#include "proto/values.h"
#include "schema/metrics/table.h"
#include "schema/pairs.h"

namespace fleetprof {
namespace {

constexpr size_t kMostNamingProblems = 5;

void NotePair(const Labels& labels, Launch* launch) {
  const std::string& pair = Label(labels, kPairLabel);
  if (pair.empty()) return;
  launch->pair = StableHash(pair) | 1U;
  launch->in_experiment = !Label(labels, kExperimentLabel).empty();
  const std::pair<std::string, std::string> turns =
      absl::StrSplit(Label(labels, kTurnsLabel), 'x');
  if (!absl::SimpleAtoi(turns.first, &launch->turn_count) ||
      !absl::SimpleAtoi(turns.second, &launch->turn_length) ||
      launch->turn_length == 0) {
    launch->turn_count = 0;
  }
}

std::shared_ptr<Launch> StartLaunch(const v1::Run& run) {
  auto launch = std::make_shared<Launch>();
  const v1::Context& context = run.context();
  launch->device = Label(run.labels(), "device");
  if (run.has_receive_time()) {
    launch->run_id = run.id();
    launch->receive_time = FromTimestamp(run.receive_time());
  }
  if (context.has_device_time()) {
    launch->device_time = FromTimestamp(context.device_time());
  }
  launch->tracing_level = context.tracing_level();
  NotePair(run.labels(), launch.get());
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

CaseKey LabelsOf(const v1::Run& run, absl::string_view method) {
  return {.model = Label(run.labels(), "model"),
          .method = std::string(method),
          .device_type = Label(run.labels(), "device_type"),
          .backend = Label(run.labels(), "backend")};
}

CaseIdentity IdentityOf(const v1::Run& run, absl::string_view method,
                        uint64_t trunk, v1::Unit unit) {
  CaseIdentity identity = {LabelsOf(run, method), run.program_sha256(), trunk};
  identity.key.unit = unit;
  identity.key.traced = run.traced();
  return identity;
}

}  // namespace

bool SelectsLaunchOf(const Selector& selector, const v1::Run& run) {
  const bool speaks_for_launch =
      run.failure_count() > 0 ||
      std::ranges::any_of(run.metrics(), &v1::MetricSummary::reported);
  if (selector.Matches(run)) return true;
  if (!speaks_for_launch) return false;
  Selector rest =
      MethodsOf(run).empty() ? selector.Without("method") : selector;
  if (Label(run.labels(), "backend").empty()) rest = rest.Without("backend");
  return rest.Matches(run);
}

Selector WidenToLaunches(const Selector& selector) {
  return selector.Without("method").Without("backend");
}

class LaunchCollector::State {
 public:
  State(Selector selector, ArtifactReader artifacts)
      : selector_(std::move(selector)),
        has_artifacts_(artifacts != nullptr),
        name_cache_(std::move(artifacts)) {}

  void Add(const v1::Run& run, const RunSamples& samples) {
    RunLaunches launches;
    const auto launch_at = [&](uint32_t index) {
      const auto [entry, added] = launches.try_emplace(index);
      if (added) entry->second = LaunchOf(run, index);
      return entry->second;
    };
    launch_at(0);
    const bool wrong = samples.check() == v1::Outcome::CHECK_FAILED;
    Tally(run, samples, wrong);
    bool timed = false;
    for (const RunSamples::Group& group : samples.groups()) {
      const bool of_launch = group.extra() && group.method().empty();
      if (!group.readings().empty() &&
          (of_launch || selector_.MatchesMethod(group.method())) &&
          (group.extra() ||
           selector_.Allows("backend", Label(run.labels(), "backend")))) {
        timed |= AddGroup(run, group, launch_at(group.launch()), wrong);
      }
    }
    for (const RunSamples::Failure& failure : samples.failures()) {
      const std::string& method = failure.method();
      if (method.empty() || selector_.MatchesMethod(method)) {
        failures_.emplace(LabelsOf(run, method), launch_at(failure.launch()),
                          false);
      }
    }
    // Inferences that logged their intermediate tensors give no time.
    if (wrong && !timed) {
      failures_.emplace(LabelsOf(run, Label(run.labels(), "method")),
                        launch_at(0), true);
    }
    launches_of_runs_[KeyOfRun(run)] = std::move(launches);
  }

  void AddOperators(const RunView& view) {
    const auto launches = launches_of_runs_.find(KeyOfRun(view.run));
    if (launches == launches_of_runs_.end()) return;
    const std::shared_ptr<const Names> names = NamesOf(view);
    for (const BlockGroup& group : GroupBlocks(view, names->methods()).groups) {
      const auto launch = launches->second.find(group.launch);
      if (launch == launches->second.end()) continue;
      if (group.phase != v1::PHASE_FIRST && group.phase != v1::PHASE_STEADY) {
        continue;
      }
      const auto found = cases_.find(
          IdentityOf(view.run, group.method, group.trunk, group.unit));
      if (found == cases_.end()) continue;
      OpenCase::Operators& own =
          found->second.operators[{group.phase, launch->second}];
      OperatorTimes run =
          catalog_.Measure(view, names, group.method, group.blocks);
      if (own.list != nullptr && own.list != run.list) {
        run = catalog_.Extend(*own.list, run);
      }
      own.list = std::move(run.list);
      own.medians.Add(std::move(run.medians),
                      static_cast<double>(group.blocks.size()));
    }
  }

  LaunchSet Finish() { return SetOf(std::move(cases_)); }
  LaunchSet SoFar() const { return SetOf(cases_); }

 private:
  LaunchSet SetOf(std::map<CaseIdentity, OpenCase> cases) const {
    LaunchSet set = {
        .cases = CloseCases(std::move(cases), launches_, selector_),
        .tally = tally_};
    for (const auto& [key, launch, wrong] : failures_) {
      set.failures.push_back({key, launches_[launch], wrong});
    }
    return set;
  }

  // From a launch's place in its run to that in `launches_`.
  using RunLaunches = absl::flat_hash_map<uint32_t, uint32_t>;

  // Only the last run is remembered unless operators may come later.
  std::string KeyOfRun(const v1::Run& run) const {
    return has_artifacts_ ? run.id() : "";
  }

  // Each model has launches of its own, so a case's launches are the same
  // whichever other runs are selected with it.
  uint32_t LaunchOf(const v1::Run& run, uint32_t index) {
    const v1::Context& context = run.context();
    auto position = static_cast<uint32_t>(launches_.size());
    if (!context.launch_id().empty() && index == 0) {
      const std::array key = {
          context.launch_id(), Label(run.labels(), "device"),
          Label(run.labels(), "model"), Label(run.labels(), "device_type")};
      position = positions_.try_emplace(key, position).first->second;
    }
    if (position == launches_.size()) launches_.push_back(StartLaunch(run));
    NoteConditions(context.conditions_before(), launches_[position].get());
    NoteConditions(context.conditions_after(), launches_[position].get());
    return position;
  }

  void Tally(const v1::Run& run, const RunSamples& samples, bool wrong) {
    const auto count = [](uint32_t& total, bool applies) {
      total += applies ? 1 : 0;
    };
    const bool timed = !samples.groups().empty();
    ++tally_.runs;
    count(tally_.runs_without_launch_id,
          timed && run.context().launch_id().empty());
    count(tally_.runs_with_assumed_clock, timed && samples.clock_assumed());
    count(tally_.runs_with_dropped_events, run.context().dropped_events() > 0);
    count(tally_.runs_with_failed_checks, wrong);
    tally_.failed_blocks += run.failure_count();
    tally_.blocks_with_intermediates += samples.with_intermediates();
  }

  // Says whether the group has inferences.
  bool AddGroup(const v1::Run& run, const RunSamples::Group& group,
                uint32_t launch, bool wrong) {
    CaseIdentity identity =
        IdentityOf(run, group.method(), group.trunk(),
                   static_cast<v1::Unit>(group.clock_unit()));
    if (group.reported()) identity.key.traced = false;
    if (group.extra()) identity.reach = CaseIdentity::kMethod;
    if (group.extra() && group.method().empty()) {
      identity.reach = CaseIdentity::kLaunch;
      identity.key.method = Label(run.labels(), "method");
    }
    const bool only_loads = identity.only_loads =
        !group.extra() &&
        std::ranges::all_of(group.readings(), [](const auto& readings) {
          return readings.quantity() == kLoad;
        });
    const auto [entry, added] = cases_.try_emplace(std::move(identity));
    OpenCase& open = entry->second;
    if (added) {
      open.signature = group.signature();
      open.program = {run.program_sha256(), group.trunk(),
                      group.operator_types(), group.operator_count()};
    }
    open.wrong[launch] |= wrong && !only_loads;
    for (const RunSamples::Readings& readings : group.readings()) {
      OpenCase::Quantity& quantity =
          open.quantities[{readings.quantity(), readings.aggregate()}];
      quantity.Admit(KindOf(readings), readings.tick());
      for (const double value : readings.values()) {
        quantity.readings.emplace_back(launch, value);
      }
    }
    return !only_loads && !group.extra();
  }

  // Names are an extra, so a file that cannot be read only leaves a note.
  std::shared_ptr<const Names> NamesOf(const RunView& view) {
    if (!has_artifacts_) return NoNames();
    const auto names = name_cache_.For(view);
    if (!names.ok()) {
      NoteNamingProblem(std::string(names.status().message()));
      return NoNames();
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

  const Selector selector_;
  const bool has_artifacts_;
  NameCache name_cache_;
  OperatorCatalog catalog_;
  std::vector<std::shared_ptr<Launch>> launches_;  // Oldest first.
  absl::flat_hash_map<std::array<std::string, 4>, uint32_t> positions_;
  absl::flat_hash_map<std::string, RunLaunches> launches_of_runs_;
  std::map<CaseIdentity, OpenCase> cases_;
  std::set<std::tuple<CaseKey, uint32_t, bool>> failures_;
  LaunchTally tally_;
};

LaunchCollector::LaunchCollector(Selector selector, ArtifactReader artifacts)
    : state_(
          std::make_unique<State>(std::move(selector), std::move(artifacts))) {}

LaunchCollector::LaunchCollector(LaunchCollector&&) noexcept = default;

LaunchCollector::~LaunchCollector() = default;

void LaunchCollector::Add(const v1::Run& run, const RunSamples& samples) {
  state_->Add(run, samples);
}

void LaunchCollector::AddOperators(const RunView& view) {
  state_->AddOperators(view);
}

LaunchSet LaunchCollector::Finish() && { return state_->Finish(); }

LaunchSet LaunchCollector::SoFar() const { return state_->SoFar(); }

}  // namespace fleetprof
