#include "server/fleet/service.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/time/clock.h"
#include "analysis/fleet/devices.h"
#include "analysis/fleet/overview.h"
#include "analysis/history/trend.h"
#include "analysis/ops/ops.h"
#include "proto/values.h"
#include "server/fleet/build_gauges.h"
#include "server/fleet/histories.h"
#include "server/fleet/operator_summaries.h"
#include "server/fleet/regressions.h"
#include "server/fleet/survey_cache.h"
#include "server/policy/service.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

// Devices are judged on all their runs, whatever is selected. So a survey of a
// selection takes them from the `whole` one, which is null for that one itself.
absl::StatusOr<Survey> SurveyStore(LaunchSummaries& summaries,
                                   const RunFilter& filter,
                                   const Policy& policy, const Survey* whole,
                                   const AliveCheck& alive) {
  ASSIGN_OR_RETURN(History cases,
                   HistoryOfOverview(summaries, filter, policy, alive));
  ASSIGN_OR_RETURN(Survey survey, SurveyFleet(cases, policy, alive));
  ASSIGN_OR_RETURN(const RunCount count,
                   CountRuns(summaries.store(), filter, alive));
  v1::GetOverviewResponse& overview = survey.overview;
  overview.set_run_count(count.runs);
  overview.set_failed_run_count(count.failed);
  overview.mutable_warnings()->Add(cases.warnings.begin(),
                                   cases.warnings.end());
  if (cases.places.empty() && count.runs > 0) {
    overview.add_warnings(
        "no run is on a branch that the policy watches; select one by "
        "`branch`, or watch it");
  }
  if (whole == nullptr) {
    ASSIGN_OR_RETURN(const DeviceHistory all,
                     HistoryOfDevices(summaries, {}, alive));
    ASSIGN_OR_RETURN(survey.devices, MeasureDevices({}, all, alive));
    return survey;
  }
  const DeviceHistory selected(std::move(cases));
  for (const v1::DeviceStatus& device : whole->devices.devices()) {
    if (filter.selector.matchers.empty() ||
        selected.counts.contains(device.device())) {
      *survey.devices.add_devices() = device;
    }
  }
  return survey;
}

// Grows whenever a survey could give another result.
absl::StatusOr<uint64_t> RevisionOf(Store& store) {
  ASSIGN_OR_RETURN(const uint64_t runs, store.RunsRevision());
  ASSIGN_OR_RETURN(const StoredPolicy policy, store.Policy());
  ASSIGN_OR_RETURN(const uint64_t builds, store.BuildsRevision());
  return runs + policy.revision + builds;
}

// What the RPCs share.
struct Fleet {
  explicit Fleet(Store& runs) : store(runs) {}

  Store& store;
  LaunchSummaries launches{store};
  OperatorSummaries operators{store};
  SurveyCache whole_survey{
      [this] { return RevisionOf(store); },
      [this](const AliveCheck& alive) -> absl::StatusOr<Survey> {
        ASSIGN_OR_RETURN(const Policy policy, ServersPolicy(store));
        return SurveyStore(launches, {}, policy, nullptr, alive);
      }};
};

absl::StatusOr<v1::ListOperatorsResponse> AnswerOperators(
    Fleet& fleet, const v1::ListOperatorsRequest& request, Call& call) {
  RETURN_IF_ERROR(ValidateOperatorsRequest(request));
  ASSIGN_OR_RETURN(const RunFilter filter,
                   FilterOf(fleet.store, request.selection()));
  ASSIGN_OR_RETURN(OperatorPools pools,
                   fleet.operators.Pool(request, filter, AliveOf(call)));
  const bool matched = pools.tally().launches.runs > 0;
  v1::ListOperatorsResponse answer = RankOperators(std::move(pools));
  if (!matched) answer.add_warnings(ExplainNoMatch(fleet.store, filter));
  return answer;
}

absl::StatusOr<v1::GetTrendResponse> AnswerTrend(
    Fleet& fleet, const v1::GetTrendRequest& request, Call& call) {
  RETURN_IF_ERROR(ValidateTrendRequest(request));
  ASSIGN_OR_RETURN(const Policy policy, PolicyFor(request, fleet.store));
  ASSIGN_OR_RETURN(const RunFilter filter,
                   FilterOf(fleet.store, request.selection()));
  ASSIGN_OR_RETURN(
      History history,
      HistoryOfTrend(fleet.launches, request, filter, policy, AliveOf(call)));
  if (history.run_count == 0) {
    history.warnings.push_back(ExplainNoMatch(fleet.store, filter));
  }
  return GetTrend(request, history, policy, AliveOf(call));
}

// Narrows `filter` to the type of `device`, or to `device` if it has none.
absl::Status NarrowToKin(RunStore& store, const std::string& device,
                         const std::vector<v1::DeviceContact>& contacts,
                         RunFilter* filter) {
  const auto contact = std::find_if(
      contacts.begin(), contacts.end(),
      [&device](const auto& known) { return known.device() == device; });
  if (contact == contacts.end()) {
    return absl::NotFoundError(ExplainNoMatch(
        store, {.selector = Selector().AndEquals("device", device)}));
  }
  filter->selector =
      filter->selector.AndEquals("device_type", contact->device_type());
  if (contact->device_type().empty()) {
    filter->selector = filter->selector.AndEquals("device", device);
  }
  return absl::OkStatus();
}

absl::StatusOr<Contacts> ReadContacts(Store& store, const RunFilter& filter) {
  Contacts contacts;
  ASSIGN_OR_RETURN(contacts.devices, store.Devices());
  if (filter.is_timed()) {
    ASSIGN_OR_RETURN(const auto names,
                     store.LabelValues({"device", filter.selector}));
    contacts.ever_selected.insert(names.begin(), names.end());
  }
  return contacts;
}

absl::StatusOr<v1::ListDevicesResponse> AnswerDevices(
    Fleet& fleet, const v1::ListDevicesRequest& request, Call& call) {
  Store& store = fleet.store;
  ASSIGN_OR_RETURN(RunFilter filter,
                   FilterOf(fleet.store, request.selection()));
  if (!request.device().empty()) {
    ASSIGN_OR_RETURN(const auto known, store.Devices());
    RETURN_IF_ERROR(NarrowToKin(store, request.device(), known, &filter));
  }
  RunFilter with_peers = filter;
  with_peers.selector = filter.selector.Without("device");
  ASSIGN_OR_RETURN(const DeviceHistory history,
                   HistoryOfDevices(fleet.launches, with_peers, AliveOf(call)));
  ASSIGN_OR_RETURN(v1::ListDevicesResponse answer,
                   MeasureDevices(request, history, AliveOf(call)));
  // Read after the runs, so that it has every device that they name.
  ASSIGN_OR_RETURN(const Contacts contacts, ReadContacts(store, filter));
  AddContacts(request, filter.selector, contacts, absl::Now(), &answer);
  if (history.counts.empty() ||
      (answer.devices().empty() && !filter.selector.matchers.empty() &&
       answer.warnings().empty())) {
    answer.add_warnings(ExplainNoMatch(store, filter));
  }
  return answer;
}

absl::StatusOr<v1::GetOverviewResponse> AnswerOverview(
    Fleet& fleet, const v1::GetOverviewRequest& request, Call& call) {
  const v1::RunSelection& selection = request.selection();
  ASSIGN_OR_RETURN(const RunFilter filter, FilterOf(fleet.store, selection));
  ASSIGN_OR_RETURN(const auto kept, fleet.whole_survey.Get(AliveOf(call)));
  const bool whole = !filter.is_timed() && filter.selector.matchers.empty();
  Survey survey;
  if (whole && !request.has_policy()) {
    survey = *kept;
  } else {
    ASSIGN_OR_RETURN(const Policy policy, PolicyFor(request, fleet.store));
    ASSIGN_OR_RETURN(survey, SurveyStore(fleet.launches, filter, policy,
                                         kept.get(), AliveOf(call)));
  }
  if (survey.overview.run_count() == 0 && !whole) {
    survey.overview.add_warnings(ExplainNoMatch(fleet.store, filter));
  }
  ASSIGN_OR_RETURN(const Contacts contacts, ReadContacts(fleet.store, filter));
  return CompleteOverview(std::move(survey), filter.selector, contacts,
                          absl::Now());
}

}  // namespace

void AddFleetService(Services& services) {
  const auto fleet = std::make_shared<Fleet>(services.store);
  // The gauges keep the fleet alive.
  services.metrics.push_back(NewBuildGauges({fleet, &fleet->whole_survey}));
  AddRegressionService(services, {fleet, &fleet->launches});

  Router& router = services.router;
  router.AddUnary<v1::ListOperatorsRequest>(
      "Query/ListOperators", [fleet](const auto& request, Call& call) {
        return AnswerOperators(*fleet, request, call);
      });
  router.AddUnary<v1::GetTrendRequest>(
      "Query/GetTrend", [fleet](const auto& request, Call& call) {
        return AnswerTrend(*fleet, request, call);
      });
  router.AddUnary<v1::ListDevicesRequest>(
      "Query/ListDevices", [fleet](const auto& request, Call& call) {
        return AnswerDevices(*fleet, request, call);
      });
  router.AddUnary<v1::GetOverviewRequest>(
      "Query/GetOverview", [fleet](const auto& request, Call& call) {
        return AnswerOverview(*fleet, request, call);
      });
}

}  // namespace fleetprof
