#include "analysis/fleet/overview.h"

#include <utility>

#include "analysis/history/trend.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr uint32_t kOverviewPoints = 30;

v1::OverviewCell CellOf(Trend trend) {
  const v1::CellComparison& latest = trend.latest;
  v1::OverviewCell cell;
  cell.set_build(trend.series.points().rbegin()->build());
  cell.set_previous_build(trend.previous_build);
  cell.set_verdict(latest.verdict() == v1::VERDICT_UNSPECIFIED
                       ? v1::VERDICT_NO_DATA
                       : latest.verdict());
  if (latest.has_latency()) *cell.mutable_change() = latest.latency();
  cell.set_launches_needed(latest.launches_needed());
  cell.set_deciding_metric(latest.deciding_metric());
  *cell.mutable_metrics() = latest.metrics();
  cell.set_finding(latest.finding());
  *cell.mutable_trend() = std::move(trend.series);
  return cell;
}

}  // namespace

v1::GetTrendRequest OverviewTrend() {
  v1::GetTrendRequest request;
  request.set_limit(kOverviewPoints);
  return request;
}

absl::StatusOr<Survey> SurveyFleet(const History& history, const Policy& policy,
                                   const AliveCheck& alive) {
  Survey survey;
  v1::GetOverviewResponse& overview = survey.overview;
  overview.set_policy(policy.source);
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(
      std::vector<Trend> trends,
      DrawTrends(OverviewTrend(), history, policy, alive, &warnings));
  overview.mutable_warnings()->Add(warnings.begin(), warnings.end());
  for (Trend& trend : trends) {
    v1::OverviewCell& cell = *overview.add_cells() = CellOf(std::move(trend));
    cell.set_watched(policy.Watches(cell.trend().branch()));
  }
  return survey;
}

v1::GetOverviewResponse CompleteOverview(Survey survey,
                                         const Selector& selector,
                                         const Contacts& contacts,
                                         absl::Time now) {
  AddContacts({}, selector, contacts, now, &survey.devices);
  v1::GetOverviewResponse overview = std::move(survey.overview);
  overview.set_device_count(survey.devices.devices_size());
  for (v1::DeviceStatus& device : *survey.devices.mutable_devices()) {
    if (!device.problems().empty())
      *overview.add_odd_devices() = std::move(device);
  }
  return overview;
}

}  // namespace fleetprof
