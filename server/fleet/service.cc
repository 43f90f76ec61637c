#include "server/fleet/service.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/time/clock.h"
#include "analysis/fleet/devices.h"
#include "analysis/fleet/operator_history.h"
#include "analysis/fleet/overview.h"
#include "analysis/fleet/trend.h"
#include "analysis/ops/ops.h"
#include "proto/values.h"
#include "server/fleet/build_gauges.h"
#include "server/fleet/survey_cache.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

constexpr uint32_t kRunsBetweenChecks = 256;

AliveCheck AliveOf(Call& call) {
  return [&call] { return call.Alive(); };
}

// A build's place in the order must not depend on the selection: an old build
// that ran again today is still old. Empty if `filter` hides no first run.
HistoryBuilder::BuildDater DaterFor(RunStore& store, const RunFilter& filter,
                                    const AliveCheck& alive) {
  const Selector narrowing =
      filter.selector.Without("model").Without("branch").Without("build");
  if (narrowing.matchers.empty() && filter.since == absl::InfinitePast())
    return {};
  return [&store, alive](Build& build) -> absl::Status {
    RETURN_IF_ERROR(alive());
    const RunFilter same = {.selector = Selector()
                                            .AndEquals("build", build.name)
                                            .AndEquals("model", build.model)
                                            .AndEquals("branch", build.branch)};
    return store.List(
        same, Order::kOldestFirst, [&build](Sequence, const v1::Run& run) {
          build.first_receipt = FromTimestamp(run.receive_time());
          if (run.context().has_build_time()) {
            build.build_time = FromTimestamp(run.context().build_time());
          }
          return false;
        });
  };
}

absl::StatusOr<History> StoredHistory(
    RunStore& store, const RunFilter& filter, const AliveCheck& alive,
    const HistoryBuilder::BuildDater& date = {}) {
  HistoryBuilder builder(filter.selector);
  absl::Status going;
  uint32_t count = 0;
  RETURN_IF_ERROR(store.List(filter, Order::kOldestFirst,
                             [&](Sequence, const v1::Run& run) {
                               if (count++ % kRunsBetweenChecks == 0)
                                 going = alive();
                               builder.Add(run);
                               return going.ok();
                             }));
  RETURN_IF_ERROR(going);
  return std::move(builder).Finish(date);
}

absl::StatusOr<Survey> SurveyStore(RunStore& store, const RunFilter& filter,
                                   const AliveCheck& alive) {
  ASSIGN_OR_RETURN(
      const History history,
      StoredHistory(store, filter, alive, DaterFor(store, filter, alive)));
  return SurveyFleet(history, alive);
}

absl::StatusOr<v1::ListOperatorsResponse> AnswerOperators(
    RunStore& store, const v1::ListOperatorsRequest& request, Call& call) {
  ASSIGN_OR_RETURN(const RunFilter filter,
                   RunFilter::From(request.selection()));
  bool matched = false;
  const RunSource runs = [&](const RunVisitor& visit) {
    return StoredRuns(store, filter, call)([&](const RunView& view) {
      matched = true;
      return visit(view);
    });
  };
  ASSIGN_OR_RETURN(v1::ListOperatorsResponse answer,
                   ListOperators(request, runs, StoredArtifacts(store)));
  if (!matched) answer.add_warnings(ExplainNoMatch(store, filter));
  return answer;
}

absl::StatusOr<v1::GetTrendResponse> AnswerTrend(
    RunStore& store, const v1::GetTrendRequest& request, Call& call) {
  RETURN_IF_ERROR(ValidateTrendRequest(request));
  ASSIGN_OR_RETURN(const RunFilter filter,
                   RunFilter::From(request.selection()));
  const AliveCheck alive = AliveOf(call);
  const HistoryBuilder::BuildDater date = DaterFor(store, filter, alive);
  ASSIGN_OR_RETURN(
      History history,
      FollowsOperator(request)
          ? ReadOperatorHistory(request, StoredRuns(store, filter, call),
                                StoredArtifacts(store), date)
          : StoredHistory(store, filter, alive, date));
  if (history.run_count == 0) {
    history.warnings.push_back(ExplainNoMatch(store, filter));
  }
  return GetTrend(request, history, alive);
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

absl::StatusOr<v1::ListDevicesResponse> AnswerDevices(
    RunStore& store, const v1::ListDevicesRequest& request, Call& call) {
  ASSIGN_OR_RETURN(RunFilter filter, RunFilter::From(request.selection()));
  if (!request.device().empty()) {
    ASSIGN_OR_RETURN(const auto known, store.Devices());
    RETURN_IF_ERROR(NarrowToKin(store, request.device(), known, &filter));
  }
  RunFilter with_peers = filter;
  with_peers.selector = filter.selector.Without("device");
  ASSIGN_OR_RETURN(const History history,
                   StoredHistory(store, with_peers, AliveOf(call)));
  ASSIGN_OR_RETURN(v1::ListDevicesResponse answer,
                   MeasureDevices(request, history, AliveOf(call)));
  // Read after the runs, so that it has every device that they name.
  ASSIGN_OR_RETURN(const auto contacts, store.Devices());
  AddContacts(request, filter.selector, contacts, absl::Now(), &answer);
  if (history.run_count == 0 ||
      (answer.devices().empty() && !filter.selector.matchers.empty() &&
       answer.warnings().empty())) {
    answer.add_warnings(ExplainNoMatch(store, filter));
  }
  return answer;
}

absl::StatusOr<v1::GetOverviewResponse> AnswerOverview(
    RunStore& store, SurveyCache& cache, const v1::GetOverviewRequest& request,
    Call& call) {
  const v1::RunSelection& selection = request.selection();
  ASSIGN_OR_RETURN(const RunFilter filter, RunFilter::From(selection));
  Survey survey;
  if (filter.selector.matchers.empty() && !selection.has_since() &&
      !selection.has_until()) {
    ASSIGN_OR_RETURN(const auto kept, cache.Get(AliveOf(call)));
    survey = *kept;
  } else {
    ASSIGN_OR_RETURN(survey, SurveyStore(store, filter, AliveOf(call)));
    if (survey.overview.run_count() == 0) {
      survey.overview.add_warnings(ExplainNoMatch(store, filter));
    }
  }
  ASSIGN_OR_RETURN(const auto contacts, store.Devices());
  return CompleteOverview(std::move(survey), filter.selector, contacts,
                          absl::Now());
}

}  // namespace

void AddFleetService(Services& services) {
  RunStore& store = services.store;
  const auto cache =
      std::make_shared<SurveyCache>([&store] { return store.Revision(); },
                                    [&store](const AliveCheck& alive) {
                                      return SurveyStore(store, {}, alive);
                                    });
  services.metrics.push_back(NewBuildGauges(cache));

  Router& router = services.router;
  router.AddUnary<v1::ListOperatorsRequest>(
      "Query/ListOperators", [&store](const auto& request, Call& call) {
        return AnswerOperators(store, request, call);
      });
  router.AddUnary<v1::GetTrendRequest>(
      "Query/GetTrend", [&store](const auto& request, Call& call) {
        return AnswerTrend(store, request, call);
      });
  router.AddUnary<v1::ListDevicesRequest>(
      "Query/ListDevices", [&store](const auto& request, Call& call) {
        return AnswerDevices(store, request, call);
      });
  router.AddUnary<v1::GetOverviewRequest>(
      "Query/GetOverview", [&store, cache](const auto& request, Call& call) {
        return AnswerOverview(store, *cache, request, call);
      });
}

}  // namespace fleetprof
