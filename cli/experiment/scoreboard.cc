#include "cli/experiment/scoreboard.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "analysis/compare/compare.h"
#include "analysis/compare/noise.h"
#include "analysis/load_run.h"
#include "base/status.h"

namespace fleetprof {

Scoreboard::Scoreboard(Options options)
    : options_(std::move(options)), launches_{{{{}, true}, {{}, true}}} {}

void Scoreboard::Expect(const std::string& device_type) {
  const absl::MutexLock lock(&mutex_);
  types_.try_emplace(device_type);
}

bool Scoreboard::Claim(const std::string& device_type) {
  const absl::MutexLock lock(&mutex_);
  Type& type = types_[device_type];
  if (!type.wanted || type.claimed >= options_.most_pairs) return false;
  ++type.claimed;
  return true;
}

void Scoreboard::Withdraw(const std::string& device_type) {
  const absl::MutexLock lock(&mutex_);
  --types_[device_type].claimed;
}

absl::Status Scoreboard::Add(const std::string& device_type,
                             const BothSides<LaunchRecord>& pair) {
  BothSides<std::vector<std::pair<LoadedRun, RunSamples>>> measured;
  for (size_t side = 0; side < 2; ++side) {
    for (const Submission& run : pair[side].runs) {
      absl::StatusOr<LoadedRun> loaded = LoadRun(run);
      if (!loaded.ok()) {
        Withdraw(device_type);
        return About(run.run.source_name(), loaded.status());
      }
      RunSamples samples = Measure(*loaded);
      measured[side].emplace_back(*std::move(loaded), std::move(samples));
    }
  }
  const absl::MutexLock lock(&mutex_);
  for (size_t side = 0; side < 2; ++side) {
    for (const auto& [loaded, samples] : measured[side]) {
      launches_[side].Add(loaded, samples);
    }
  }
  base_ever_ran_ |= pair[0].failure.empty();
  ++types_[device_type].pairs;
  return Rejudge();
}

absl::Status Scoreboard::Rejudge() {
  const BothSides<LaunchSet> launches = SoFar();
  const auto [base, head] = SidesOf(launches);
  ASSIGN_OR_RETURN(
      const v1::CompareResponse answer,
      Compare(base, head, options_.policy, {.all_operators = true}));
  std::vector<Want> wants;
  std::set<std::string> wanted;
  for (int i = 0; i < answer.cells_size(); ++i) {
    // A run's sidecar can give it another type than its device has. Every
    // device then goes on for it.
    const v1::CellComparison& cell = answer.cells(i);
    const auto type = types_.find(cell.device_type());
    const uint32_t pairs =
        type == types_.end() ? cell.base().attempt_count() : type->second.pairs;
    const bool obtainable = type != types_.end() || pairs > 0;
    wants.push_back(!options_.stops_early ? Want::kVerdict
                    : obtainable          ? options_.want(answer, i, pairs)
                                          : Want::kNothing);
    if (wants.back() == Want::kNothing) continue;
    for (const auto& [name, own] : types_) {
      if (type == types_.end() || name == type->first) wanted.insert(name);
    }
  }
  const bool broken =
      options_.stops_early && answer.verdict() == v1::VERDICT_BROKEN;
  for (auto& [name, type] : types_) {
    type.wanted = !broken && (type.pairs == 0 || wanted.contains(name));
  }
  if (options_.shows_progress) progress_.Show(answer, wants);
  return absl::OkStatus();
}

bool Scoreboard::IsOpen(const Type& type) const {
  return type.wanted && type.pairs < options_.most_pairs;
}

bool Scoreboard::IsOpen(const std::string& device_type) const {
  const absl::MutexLock lock(&mutex_);
  return IsOpen(types_.at(device_type));
}

bool Scoreboard::base_ever_ran() const {
  const absl::MutexLock lock(&mutex_);
  return base_ever_ran_;
}

BothSides<LaunchSet> Scoreboard::SoFar() {
  return {launches_[0].collector().SoFar(), launches_[1].collector().SoFar()};
}

BothSides<Side> Scoreboard::SidesOf(
    const BothSides<LaunchSet>& launches) const {
  BothSides<Side> sides = options_.sides;
  for (size_t i = 0; i < 2; ++i) sides[i].parts = {&launches[i]};
  return sides;
}

absl::StatusOr<v1::CompareResponse> Scoreboard::Answer(bool all_operators) {
  const absl::MutexLock lock(&mutex_);
  progress_.Show({}, {});
  const BothSides<LaunchSet> launches = SoFar();
  const auto [base, head] = SidesOf(launches);
  return Compare(base, head, options_.policy, {.all_operators = all_operators});
}

v1::MeasureNoiseResponse Scoreboard::Noise() {
  const absl::MutexLock lock(&mutex_);
  progress_.Show({}, {});
  const BothSides<LaunchSet> launches = SoFar();
  const auto [base, head] = SidesOf(launches);
  return MeasurePairNoise(Judge(base, head, options_.policy),
                          options_.policy.usual_margin());
}

}  // namespace fleetprof
