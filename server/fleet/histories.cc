#include "server/fleet/histories.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "analysis/fleet/overview.h"
#include "analysis/history/drawer.h"
#include "analysis/history/operator_history.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"
#include "server/fleet/window.h"
#include "server/services.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

constexpr int64_t kRunsForADevice = 30;
// A trend looks further back for a metric that few builds have, by this factor
// each time, until it has read so many runs.
constexpr size_t kDeepening = 4;
constexpr int64_t kMostRunsForAMetric = 100'000;

bool ChoosesBranches(const Selector& selector) {
  return std::ranges::any_of(selector.matchers, [](const Matcher& matcher) {
    return matcher.label == "branch" ||
           (matcher.label == "build" && !matcher.negated);
  });
}

absl::StatusOr<std::vector<Strand>> StrandsOf(
    Store& store, const std::vector<std::string>& branches,
    const RunFilter& filter) {
  ASSIGN_OR_RETURN(std::vector<Strand> strands,
                   store.Strands(branches, filter.selector));
  // A crash may name no backend.
  std::erase_if(strands, [&](const Strand& strand) {
    return !(strand.backend.empty() ||
             filter.selector.Allows("backend", strand.backend)) ||
           !Reaches(strand.extent, filter);
  });
  return strands;
}

// Gives the number of branches that it left out.
size_t KeepRecentBranches(const Policy& policy, std::vector<Strand>* strands) {
  std::map<std::string, Sequence> last_runs;
  for (const Strand& strand : *strands) {
    if (policy.Watches(strand.key.branch)) continue;
    Sequence& last = last_runs[strand.key.branch];
    last = std::max(last, strand.extent.last);
  }
  if (last_runs.size() <= kUnwatchedBranchesInATrend) return 0;
  std::vector<Sequence> lasts;
  for (const auto& [branch, last] : last_runs) lasts.push_back(last);
  std::ranges::sort(lasts, std::greater());
  std::erase_if(*strands, [&](const Strand& strand) {
    const auto own = last_runs.find(strand.key.branch);
    return own != last_runs.end() &&
           own->second <= lasts[kUnwatchedBranchesInATrend];
  });
  return lasts.size() - kUnwatchedBranchesInATrend;
}

// Whether a place with earlier builds has too few with the metric.
bool LacksPoints(const History& history, const std::string& metric,
                 size_t wanted) {
  const auto has_it = [&metric](const DatedCohort& dated) {
    return std::ranges::any_of(
        dated.cohort->launches.cases,
        [&](const Case& one) { return one.Find(metric) != nullptr; });
  };
  return std::ranges::any_of(history.unread_builds, [&](const auto& unread) {
    const auto place = history.places.find(unread.first.first);
    return place != history.places.end() &&
           std::cmp_less(std::ranges::count_if(place->second, has_it), wanted);
  });
}

absl::StatusOr<History> FollowOperator(Store& store,
                                       const v1::GetTrendRequest& request,
                                       const Window& window, RunFilter filter,
                                       const AliveCheck& alive) {
  ASSIGN_OR_RETURN(const Extents extents, ExtentsOf(store, window.cohorts));
  ASSIGN_OR_RETURN(const auto order, store.OrderOfBuilds());
  Extent all;
  for (const auto& [key, extent] : extents) all.Merge(extent);
  filter.after = all.first - 1;
  filter.before = all.last + 1;
  const RunSource runs = [&](const RunVisitor& visit) {
    return StoredRuns(store, filter, alive)([&](const RunView& view) {
      return extents.contains(CohortKey::Of(view.run)) ? visit(view)
                                                       : absl::OkStatus();
    });
  };
  return ReadOperatorHistory(request, runs, StoredArtifacts(store), *order);
}

absl::StatusOr<History> ReadTrend(LaunchSummaries& summaries,
                                  const v1::GetTrendRequest& request,
                                  const std::vector<Strand>& strands,
                                  const RunFilter& filter, const Policy& policy,
                                  const AliveCheck& alive) {
  Store& store = summaries.store();
  const size_t wanted = BuildsNeededFor(request);
  // Only its runs tell which builds any other label leaves.
  const bool whole =
      request.axis() == v1::TREND_AXIS_TIME || !VariantOf(filter.selector);
  for (size_t builds = whole ? SIZE_MAX : wanted;; builds *= kDeepening) {
    ASSIGN_OR_RETURN(Window window,
                     Window::Of(store, strands, filter, policy, builds));
    ASSIGN_OR_RETURN(History history,
                     FollowsOperator(request)
                         ? FollowOperator(store, request, window, filter, alive)
                         : summaries.Read(window.cohorts, filter, alive));
    history.unread_builds = std::move(window.unread_builds);
    if (request.metric().empty() || window.runs > kMostRunsForAMetric ||
        !LacksPoints(history, request.metric(), wanted)) {
      return history;
    }
  }
}

absl::StatusOr<std::map<std::string, RunCount, std::less<>>> CountByDevice(
    Store& store, const RunFilter& filter, const AliveCheck& alive) {
  std::map<std::string, RunCount, std::less<>> counts;
  if (!filter.is_timed() && filter.selector.Without("device_type")
                                .Without("device")
                                .matchers.empty()) {
    ASSIGN_OR_RETURN(const auto totals, store.RunsByDevice());
    for (const auto& [device, type, runs, failed] : totals) {
      if (!filter.selector.Allows("device_type", type) ||
          !filter.selector.Allows("device", device))
        continue;
      counts[device].runs += runs;
      counts[device].failed += failed;
    }
    return counts;
  }
  RunFilter wider = filter;
  wider.selector = WidenToLaunches(filter.selector);
  absl::Status going;
  RETURN_IF_ERROR(
      store.List(wider, Order::kOldestFirst, [&](Sequence, const v1::Run& run) {
        if (SelectsLaunchOf(filter.selector, run)) {
          RunCount& own = counts[Label(run.labels(), "device")];
          ++own.runs;
          own.failed += run.failure_count() > 0 ? 1 : 0;
        }
        return (going = alive()).ok();
      }));
  RETURN_IF_ERROR(going);
  return counts;
}

}  // namespace

absl::StatusOr<History> HistoryOfTrend(LaunchSummaries& summaries,
                                       const v1::GetTrendRequest& request,
                                       const RunFilter& filter,
                                       const Policy& policy,
                                       const AliveCheck& alive) {
  if (!VariantOf(filter.selector) && !FollowsOperator(request)) {
    return summaries.Scan(filter, alive);
  }
  ASSIGN_OR_RETURN(auto strands, StrandsOf(summaries.store(), {}, filter));
  const bool chooses = ChoosesBranches(filter.selector) ||
                       !VariantOf(filter.selector) ||
                       filter.until != absl::InfiniteFuture();
  const size_t left_out = chooses ? 0 : KeepRecentBranches(policy, &strands);
  ASSIGN_OR_RETURN(History history, ReadTrend(summaries, request, strands,
                                              filter, policy, alive));
  if (left_out > 0) {
    history.warnings.push_back(
        "left out " + Counted(left_out, "older branch", "older branches") +
        " that the policy does not watch; select them by `branch`");
  }
  return history;
}

absl::StatusOr<History> HistoryOfOverview(LaunchSummaries& summaries,
                                          const RunFilter& filter,
                                          const Policy& policy,
                                          const AliveCheck& alive) {
  Store& store = summaries.store();
  std::vector<std::string> branches;
  if (!ChoosesBranches(filter.selector)) {
    branches.assign(policy.watched_branches.begin(),
                    policy.watched_branches.end());
    if (branches.empty()) return History({}, BuildOrder());
  }
  ASSIGN_OR_RETURN(auto strands, StrandsOf(store, branches, filter));
  const size_t all = strands.size();
  if (filter.is_timed()) {
    std::set<PlaceKey> ran;
    RETURN_IF_ERROR(store.ListParts(filter, [&](const CohortPart& part) {
      if (Reaches(part.extent, filter)) ran.insert(PlaceOf(part.key));
      return true;
    }));
    std::erase_if(strands, [&](const Strand& strand) {
      return !ran.contains(PlaceOf(strand.key));
    });
  } else if (!ChoosesBranches(filter.selector)) {
    Extent newest;
    for (const Strand& strand : strands) newest.Merge(strand.extent);
    std::erase_if(strands, [&](const Strand& strand) {
      return strand.extent.latest < newest.latest - kStillRunning;
    });
  }
  const RunFilter untimed = {.selector = filter.selector};
  ASSIGN_OR_RETURN(History history,
                   VariantOf(filter.selector)
                       ? ReadTrend(summaries, OverviewTrend(), strands, untimed,
                                   policy, alive)
                       : summaries.Scan(untimed, alive));
  if (!VariantOf(filter.selector)) {
    std::set<PlaceKey> places;
    for (const Strand& strand : strands) places.insert(PlaceOf(strand.key));
    std::erase_if(history.places, [&](const auto& place) {
      return !places.contains(place.first);
    });
  }
  history.warnings.clear();
  if (!filter.is_timed() && strands.size() < all) {
    history.warnings.push_back(
        "left out the cases that have not run for 14 days; a time range shows "
        "them");
  }
  return history;
}

absl::StatusOr<RunCount> CountRuns(Store& store, const RunFilter& filter,
                                   const AliveCheck& alive) {
  const Selector any_type = filter.selector.Without("device_type");
  RunCount total;
  if (!filter.is_timed() && !any_type.matchers.empty() &&
      any_type.Without("model").Without("branch").matchers.empty()) {
    ASSIGN_OR_RETURN(const auto strands, store.Strands({}, filter.selector));
    for (const Strand& strand : strands) {
      total.runs += strand.extent.runs;
      total.failed += strand.extent.failed;
    }
    return total;
  }
  ASSIGN_OR_RETURN(const auto counts, CountByDevice(store, filter, alive));
  for (const auto& [device, count] : counts) {
    total.runs += count.runs;
    total.failed += count.failed;
  }
  return total;
}

absl::StatusOr<DeviceHistory> HistoryOfDevices(LaunchSummaries& summaries,
                                               const RunFilter& filter,
                                               const AliveCheck& alive,
                                               int64_t least_runs) {
  if (!VariantOf(filter.selector)) {
    ASSIGN_OR_RETURN(History whole, summaries.Scan(filter, alive));
    return DeviceHistory(std::move(whole));
  }
  Store& store = summaries.store();
  ASSIGN_OR_RETURN(const std::vector<DeviceRuns> totals, store.RunsByDevice());
  int64_t wanted = std::max(least_runs, kRunsForADevice * std::ssize(totals));
  std::vector<CohortKey> cohorts;
  RETURN_IF_ERROR(store.ListParts(filter, [&](const CohortPart& part) {
    cohorts.push_back(part.key);
    if (Reaches(part.extent, filter) &&
        filter.selector.Allows("backend", part.backend)) {
      wanted -= part.extent.runs;
    }
    return wanted > 0;
  }));
  ASSIGN_OR_RETURN(History latest,
                   summaries.Read(std::move(cohorts), filter, alive));
  DeviceHistory history(std::move(latest));
  if (wanted <= 0) {
    ASSIGN_OR_RETURN(history.counts, CountByDevice(store, filter, alive));
  }
  return history;
}

}  // namespace fleetprof
