#include "analysis/fleet/overview.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "analysis/compare/compare.h"
#include "analysis/fleet/trend.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr uint32_t kOverviewPoints = 30;

// The launches under a key that both builds share, whatever their programs.
LaunchSet SetOf(const LinePart& part) {
  const SeriesKey& key = part.series->key;
  LaunchSet launches;
  std::vector<LaunchSample>& samples =
      launches
          .series[{.unit = key.unit, .traced = key.traced, .phase = key.phase}];
  for (const Sample& sample : part.series->samples) {
    const Launch launch = {.device = sample.device,
                           .tick = std::max(part.cohort->resolution, 1.0)};
    samples.push_back({.launch = std::make_shared<Launch>(launch),
                       .count = 1,
                       .median = sample.median,
                       .p90 = sample.p90});
  }
  return launches;
}

absl::Status JudgeLatestBuild(const Trend& trend, v1::OverviewCell* cell) {
  cell->set_verdict(v1::VERDICT_NO_DATA);
  const v1::TrendPoint& last = *trend.series.points().rbegin();
  cell->set_build(last.build());
  if (trend.series.axis() != v1::TREND_AXIS_BUILD) return absl::OkStatus();
  const auto& before = last.has_latency() ? trend.previous : trend.latest;
  if (!before) return absl::OkStatus();
  cell->set_previous_build(before->cohort->key.build.name);
  if (!last.has_latency() || !trend.latest) return absl::OkStatus();

  ASSIGN_OR_RETURN(const v1::CompareResponse answer,
                   Compare(SetOf(*before), SetOf(*trend.latest)));
  if (answer.verdict() == v1::VERDICT_NO_DATA) return absl::OkStatus();
  const v1::CellComparison& compared = answer.cells(0);
  cell->set_verdict(compared.verdict());
  *cell->mutable_change() = compared.latency();
  cell->set_launches_needed(compared.launches_needed());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Survey> SurveyFleet(const History& history,
                                   const AliveCheck& alive) {
  Survey survey;
  v1::GetOverviewResponse& overview = survey.overview;
  overview.set_run_count(history.run_count);
  overview.set_failed_run_count(history.failed_run_count);
  v1::GetTrendRequest request;
  request.set_limit(kOverviewPoints);
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(std::vector<Trend> trends,
                   DrawTrends(request, history, alive, &warnings));
  overview.mutable_warnings()->Add(warnings.begin(), warnings.end());
  for (Trend& trend : trends) {
    RETURN_IF_ERROR(alive());
    v1::OverviewCell* cell = overview.add_cells();
    RETURN_IF_ERROR(JudgeLatestBuild(trend, cell));
    *cell->mutable_trend() = std::move(trend.series);
  }
  ASSIGN_OR_RETURN(survey.devices, MeasureDevices({}, history, alive));
  return survey;
}

v1::GetOverviewResponse CompleteOverview(
    Survey survey, const Selector& selector,
    const std::vector<v1::DeviceContact>& contacts, absl::Time now) {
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
