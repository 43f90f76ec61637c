#include "server/fleet/service.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/time/clock.h"
#include "analysis/fleet/devices.h"
#include "analysis/fleet/overview.h"
#include "analysis/history/operator_history.h"
#include "analysis/history/trend.h"
#include "analysis/ops/ops.h"
#include "proto/values.h"
#include "server/fleet/build_gauges.h"
#include "server/fleet/regressions.h"
#include "server/fleet/summaries.h"
#include "server/fleet/survey_cache.h"
#include "server/policy/service.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

// Selectors whose overviews are kept, besides that of the whole store.
constexpr size_t kKeptSurveys = 16;

absl::StatusOr<Survey> SurveyStore(Summaries& summaries,
                                   const RunFilter& filter,
                                   const Policy& policy,
                                   const AliveCheck& alive) {
  ASSIGN_OR_RETURN(const History history, summaries.ReadHistory(filter, alive));
  return SurveyFleet(history, policy, alive);
}

// What the RPCs share.
struct Fleet {
  explicit Fleet(Store& runs) : store(runs) { summaries.catalog().Start(); }

  std::shared_ptr<SurveyCache> NewSurveyCache(const Selector& selector) {
    return std::make_shared<SurveyCache>(
        [this, selector](const AliveCheck& alive) -> absl::StatusOr<uint64_t> {
          ASSIGN_OR_RETURN(const Catalog::Selection selected,
                           summaries.catalog().Select(selector, alive));
          ASSIGN_OR_RETURN(const StoredPolicy policy, store.Policy());
          ASSIGN_OR_RETURN(const uint64_t builds, store.BuildsRevision());
          return selected.revision + policy.revision + builds;
        },
        [this, selector](const AliveCheck& alive) -> absl::StatusOr<Survey> {
          ASSIGN_OR_RETURN(const Policy policy, ServersPolicy(store));
          return SurveyStore(summaries, {.selector = selector}, policy, alive);
        });
  }

  std::shared_ptr<SurveyCache> SurveyCacheFor(const Selector& selector) {
    if (selector.matchers.empty()) return whole_survey;
    const std::string key = selector.ToString();
    if (auto kept = surveys.Get(key)) return *std::move(kept);
    auto cache = NewSurveyCache(selector);
    surveys.Put(key, cache, kMiB);
    return cache;
  }

  Store& store;
  Summaries summaries{store};
  const std::shared_ptr<SurveyCache> whole_survey = NewSurveyCache({});
  Shelf<std::string, std::shared_ptr<SurveyCache>> surveys{kKeptSurveys * kMiB};
};

absl::StatusOr<v1::ListOperatorsResponse> AnswerOperators(
    Fleet& fleet, const v1::ListOperatorsRequest& request, Call& call) {
  RETURN_IF_ERROR(ValidateOperatorsRequest(request));
  ASSIGN_OR_RETURN(const RunFilter filter,
                   FilterOf(fleet.store, request.selection()));
  ASSIGN_OR_RETURN(OperatorPools pools, fleet.summaries.PoolOperators(
                                            request, filter, AliveOf(call)));
  const bool matched = pools.tally().launches.runs > 0;
  v1::ListOperatorsResponse answer = RankOperators(std::move(pools));
  if (!matched) answer.add_warnings(ExplainNoMatch(fleet.store, filter));
  return answer;
}

absl::StatusOr<History> HistoryFor(Fleet& fleet,
                                   const v1::GetTrendRequest& request,
                                   const RunFilter& filter, Call& call) {
  if (!FollowsOperator(request))
    return fleet.summaries.ReadHistory(filter, AliveOf(call));
  return ReadOperatorHistory(request, StoredRuns(fleet.store, filter, call),
                             StoredArtifacts(fleet.store),
                             [&fleet] { return fleet.store.Builds(); });
}

absl::StatusOr<v1::GetTrendResponse> AnswerTrend(
    Fleet& fleet, const v1::GetTrendRequest& request, Call& call) {
  RETURN_IF_ERROR(ValidateTrendRequest(request));
  ASSIGN_OR_RETURN(const Policy policy, PolicyFor(request, fleet.store));
  ASSIGN_OR_RETURN(const RunFilter filter,
                   FilterOf(fleet.store, request.selection()));
  ASSIGN_OR_RETURN(History history, HistoryFor(fleet, request, filter, call));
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
  if (filter.since > absl::InfinitePast() ||
      filter.until < absl::InfiniteFuture()) {
    ASSIGN_OR_RETURN(const auto names,
                     store.LabelValues("device", filter.selector));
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
  ASSIGN_OR_RETURN(const History history,
                   fleet.summaries.ReadHistory(with_peers, AliveOf(call)));
  ASSIGN_OR_RETURN(v1::ListDevicesResponse answer,
                   MeasureDevices(request, history, AliveOf(call)));
  // Read after the runs, so that it has every device that they name.
  ASSIGN_OR_RETURN(const Contacts contacts, ReadContacts(store, filter));
  AddContacts(request, filter.selector, contacts, absl::Now(), &answer);
  if (history.run_count == 0 ||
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
  Survey survey;
  const bool timed = selection.has_since() || selection.has_until();
  if (timed || request.has_policy()) {
    ASSIGN_OR_RETURN(const Policy policy, PolicyFor(request, fleet.store));
    ASSIGN_OR_RETURN(
        survey, SurveyStore(fleet.summaries, filter, policy, AliveOf(call)));
  } else {
    ASSIGN_OR_RETURN(const auto kept,
                     fleet.SurveyCacheFor(filter.selector)->Get(AliveOf(call)));
    survey = *kept;
  }
  if (survey.overview.run_count() == 0 &&
      (timed || !filter.selector.matchers.empty())) {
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
  services.metrics.push_back(
      NewBuildGauges({fleet, fleet->whole_survey.get()}));
  AddRegressionService(services, {fleet, &fleet->summaries});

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
