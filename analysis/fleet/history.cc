#include "analysis/fleet/history.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "analysis/launches/tally.h"

namespace fleetprof {

History::History(const std::vector<std::shared_ptr<const Cohort>>& cohorts,
                 BuildCalendar calendar) {
  for (const auto& cohort : cohorts) {
    calendar[cohort->key.build].Merge(cohort->dates);
  }
  LaunchTally tally;
  for (const auto& cohort : cohorts) {
    if (cohort->runs.empty()) continue;
    const BuildKey& build = cohort->key.build;
    places[{build.model, cohort->key.device_type, build.branch}].push_back(
        {cohort, calendar[build]});
    run_count += cohort->runs.size();
    failed_run_count += cohort->failed_runs;
    AddTally(cohort->tally, &tally);
  }
  warnings = DescribeTally(tally);
  const auto order = [](const DatedCohort& one) {
    return std::tuple(one.dates.time(), one.dates.first_receipt,
                      absl::string_view(one.cohort->key.build.name));
  };
  for (auto& [key, place] : places) {
    std::sort(place.begin(), place.end(), [&](const auto& a, const auto& b) {
      return order(a) < order(b);
    });
  }
}

void HistoryBuilder::Add(const v1::Run& run, double resolution) {
  const CohortKey key = CohortKey::Of(run);
  open_.try_emplace(key, key, selector_).first->second.Add(run, resolution);
}

History HistoryBuilder::Finish(BuildCalendar calendar) && {
  std::vector<std::shared_ptr<const Cohort>> cohorts;
  for (; !open_.empty(); open_.erase(open_.begin())) {
    cohorts.push_back(std::move(open_.begin()->second).Finish());
  }
  return {cohorts, std::move(calendar)};
}

std::vector<Line> LatencyLines(const History& history) {
  std::vector<Line> lines;
  for (const auto& [key, place] : history.places) {
    std::map<SeriesKey, std::vector<LinePart>> parts;
    for (size_t i = 0; i < place.size(); ++i) {
      for (const CohortSeries& series : place[i].cohort->series) {
        parts[series.key].push_back({place[i].cohort.get(), &series, i});
      }
    }
    for (auto& [series, own] : parts) {
      lines.push_back({series, key.branch, std::move(own)});
    }
  }
  return lines;
}

}  // namespace fleetprof
