#include "analysis/history/history.h"

#include <algorithm>
#include <utility>

namespace fleetprof {

History::History(const std::vector<std::shared_ptr<const Cohort>>& cohorts,
                 const BuildOrder& order) {
  // Runs with no build come before all builds.
  std::vector<std::pair<size_t, DatedCohort>> ranked;
  LaunchTally tally;
  for (const auto& cohort : cohorts) {
    if (cohort->runs.empty()) continue;
    const auto* build = order.Find(cohort->key.branch, cohort->key.build);
    if (build == nullptr) {
      ranked.push_back({0, {cohort, cohort->first_receipt}});
    } else {
      ranked.push_back({build->rank + 1,
                        {cohort, build->time(), build->build.recorded_branch}});
    }
    run_count += cohort->runs.size();
    failed_run_count += cohort->failed_runs;
    tally.Add(cohort->launches.tally);
  }
  warnings = DescribeTally(tally);
  std::ranges::sort(ranked, {}, [](const auto& one) { return one.first; });
  for (auto& [rank, dated] : ranked) {
    Place& place = places[PlaceOf(dated.cohort->key)];
    place.push_back(std::move(dated));
  }
}

void HistoryBuilder::Add(const v1::Run& run, const RunSamples& samples) {
  const CohortKey key = CohortKey::Of(run);
  open_.try_emplace(key, key, selector_).first->second.Add(run, samples);
}

History HistoryBuilder::Finish(const BuildOrder& order) && {
  std::vector<std::shared_ptr<const Cohort>> cohorts;
  for (; !open_.empty(); open_.erase(open_.begin())) {
    cohorts.push_back(std::move(open_.begin()->second).Finish());
  }
  return {cohorts, order};
}

}  // namespace fleetprof
