#include "analysis/history/trend.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"
#include "analysis/history/drawer.h"
#include "analysis/history/operator_history.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxSeries = 2'000;
constexpr size_t kQuotedCharacters = 80;
constexpr size_t kMostSuggestions = 20;
constexpr size_t kMostMetrics = 1'000;

void KeepNewestLines(std::vector<Line>* lines) {
  std::ranges::stable_sort(*lines, std::greater(), [](const Line& line) {
    return line.CohortAt(line.end).last_receipt;
  });
  lines->resize(kMaxSeries);
}

// Leaves out the runs that name no branch, but are of a build that was recorded
// on one that is not watched, as a pull request's. Nothing if there are none.
std::optional<History> WithoutProposals(const History& history,
                                        const Policy& policy,
                                        std::vector<std::string>* warnings) {
  const auto is_proposed = [&policy](const DatedCohort& dated) {
    return policy.IsProposal(dated.recorded_branch);
  };
  std::set<absl::string_view> builds;
  for (const auto& [key, place] : history.places) {
    for (const DatedCohort& dated : place) {
      if (is_proposed(dated)) builds.insert(dated.cohort->key.build);
    }
  }
  if (builds.empty()) return std::nullopt;
  warnings->push_back(absl::StrCat(
      "left out the runs with no branch label of ",
      Counted(builds.size(), "build"),
      " recorded on a branch that is not watched; give runs their --branch"));
  History rest = history;
  for (auto& [key, place] : rest.places) std::erase_if(place, is_proposed);
  std::erase_if(rest.places, [](const auto& at) { return at.second.empty(); });
  return rest;
}

absl::Status ValidateMetric(const v1::GetTrendRequest& request) {
  const std::string& name = request.metric();
  const Metric* const known = FindMetric(name);
  if (!FollowsOperator(request) || name.empty() || name == kLatency ||
      name == kFirstInference ||
      (known != nullptr && known->statistic_of == kLatency)) {
    return absl::OkStatus();
  }
  return Invalid("an operator has no ", Shorten(name, kQuotedCharacters));
}

std::set<absl::string_view> MetricsOf(const History& history) {
  std::set<absl::string_view> names;
  for (const auto& [key, place] : history.places) {
    for (const DatedCohort& dated : place) {
      for (const Case& one : dated.cohort->launches.cases) {
        if (names.size() >= kMostMetrics) return names;
        for (const auto& [name, series] : one.metrics) names.insert(name);
      }
    }
  }
  return names;
}

std::string ExplainNoMetric(const std::string& name, const History& history) {
  std::set<absl::string_view> known = MetricsOf(history);
  while (known.size() > kMostSuggestions) known.erase(std::prev(known.end()));
  return absl::StrCat("no selected run measured ",
                      Shorten(name, kQuotedCharacters), "; there are ",
                      absl::StrJoin(known, ", "));
}

}  // namespace

absl::Status ValidateTrendRequest(const v1::GetTrendRequest& request) {
  if (!v1::TrendAxis_IsValid(request.axis())) {
    return Invalid("the axis must be build or time");
  }
  if (request.limit() > kMaxTrendPoints) {
    return Invalid("a series can have at most ", FormatCount(kMaxTrendPoints),
                   " points");
  }
  if (request.instruction_id() < 0) {
    return Invalid("an instruction id cannot be negative");
  }
  RETURN_IF_ERROR(ValidateMetric(request));
  return ValidateMargin(request.margin());
}

absl::StatusOr<std::vector<Trend>> DrawTrends(
    const v1::GetTrendRequest& request, const History& selected,
    const Policy& policy, const AliveCheck& alive,
    std::vector<std::string>* warnings) {
  const std::optional<History> rest =
      WithoutProposals(selected, policy, warnings);
  const History& history = rest ? *rest : selected;
  // An instruction id means something else in another program.
  std::vector<Line> lines = LinesOf(history, request.has_instruction_id());
  if (lines.size() > kMaxSeries) {
    warnings->push_back(absl::StrCat(
        "left out the ",
        FormatCount(static_cast<double>(lines.size() - kMaxSeries)),
        " series that ran least recently; narrow the selection to see them"));
    KeepNewestLines(&lines);
  }
  std::ranges::stable_sort(lines, {}, [](const Line& line) {
    const CaseKey& key = line.key;
    return std::tie(key.model, key.method, key.device_type,
                    line.CohortAt(line.end).key.branch, key);
  });

  TrendDrawer drawer(request, history, policy);
  std::vector<Trend> trends;
  for (const Line& line : lines) {
    RETURN_IF_ERROR(alive());
    Trend trend = drawer.Draw(line);
    if (!trend.series.points().empty()) trends.push_back(std::move(trend));
  }
  if (const size_t count = drawer.launches_without_build(); count > 0) {
    warnings->push_back("left out " + Counted(count, "launch", "launches") +
                        " with no build label; a trend by time has them");
  }
  if (trends.empty() && !lines.empty() && !request.metric().empty() &&
      request.skip() == 0) {
    warnings->push_back(ExplainNoMetric(request.metric(), history));
  }
  return trends;
}

absl::StatusOr<v1::GetTrendResponse> GetTrend(
    const v1::GetTrendRequest& request, const History& history,
    const Policy& policy, const AliveCheck& alive) {
  RETURN_IF_ERROR(ValidateTrendRequest(request));
  std::vector<std::string> warnings = history.warnings;
  ASSIGN_OR_RETURN(std::vector<Trend> trends,
                   DrawTrends(request, history, policy, alive, &warnings));
  v1::GetTrendResponse answer;
  answer.set_margin(policy.usual_margin());
  answer.set_policy(policy.source);
  for (Trend& trend : trends) *answer.add_series() = std::move(trend.series);
  for (const absl::string_view name : MetricsOf(history)) {
    answer.add_metrics(std::string(name));
  }
  answer.mutable_warnings()->Add(warnings.begin(), warnings.end());
  return answer;
}

}  // namespace fleetprof
