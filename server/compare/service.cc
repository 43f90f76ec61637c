#include "server/compare/service.h"

#include <map>
#include <string>
#include <utility>

#include "analysis/compare/compare.h"
#include "analysis/compare/noise.h"
#include "analysis/measure/collector.h"
#include "base/status.h"
#include "proto/values.h"
#include "schema/metrics/table.h"
#include "server/compare/sides.h"
#include "server/policy/service.h"
#include "storage/lookup.h"
#include "storage/samples.h"

namespace fleetprof {
namespace {

absl::StatusOr<LaunchSet> ReadSide(Store& store, const StoredSide& side,
                                   bool operators, Call& call) {
  if (side.none_before_head) return LaunchSet();
  LaunchCollector collector(side.filter.selector,
                            operators ? StoredArtifacts(store) : nullptr);
  RETURN_IF_ERROR(
      ReadSamples(store, side.filter, AliveOf(call),
                  [&](Sequence, const v1::Run& run, const RunSamples& samples) {
                    collector.Add(run, samples);
                  }));
  if (operators) {
    RETURN_IF_ERROR(
        StoredRuns(store, side.filter, call)([&](const RunView& view) {
          collector.AddOperators(view);
          return absl::OkStatus();
        }));
  }
  return std::move(collector).Finish();
}

std::string ExplainEmpty(Store& store, const StoredSide& side) {
  if (!side.none_before_head) return ExplainNoMatch(store, side.filter);
  return "no build before the head matches " + side.filter.selector.ToString();
}

absl::StatusOr<v1::CompareResponse> CompareStored(
    Services& services, const v1::CompareRequest& request, Call& call) {
  Store& store = services.store;
  ASSIGN_OR_RETURN(Policy policy, PolicyFor(request, store));
  policy.deterministic = request.deterministic();
  ASSIGN_OR_RETURN(const StoredSides sides, ChooseSides(store, request));
  const bool operators = !request.headline_only();
  ASSIGN_OR_RETURN(const LaunchSet base,
                   ReadSide(store, sides.base, operators, call));
  ASSIGN_OR_RETURN(const LaunchSet head,
                   ReadSide(store, sides.head, operators, call));
  const auto side_of = [](const StoredSide& side, const LaunchSet& launches) {
    return Side{side.build, side.branch, side.filter.selector, {&launches}};
  };
  ASSIGN_OR_RETURN(
      v1::CompareResponse answer,
      Compare(side_of(sides.base, base), side_of(sides.head, head), policy,
              {.all_operators = request.all_operators(),
               .base_name = request.base(),
               .head_name = request.head(),
               .alive = AliveOf(call)}));
  if (answer.verdict() == v1::VERDICT_NO_DATA &&
      (base.tally.runs == 0 || head.tally.runs == 0)) {
    const bool no_base = base.tally.runs == 0;
    answer.set_summary(absl::StrCat(
        "No data for the ", no_base ? "base: " : "head: ",
        ExplainEmpty(store, no_base ? sides.base : sides.head), "."));
  }
  if (!services.public_url.empty()) {
    answer.set_page_url(PageOf(services.public_url, request, sides));
  }
  return answer;
}

absl::StatusOr<v1::MeasureNoiseResponse> MeasureStoredNoise(
    Store& store, const v1::MeasureNoiseRequest& request, Call& call) {
  ASSIGN_OR_RETURN(const RunFilter filter,
                   FilterOf(store, request.selection()));
  std::map<std::string, LaunchCollector> collectors;
  RETURN_IF_ERROR(ReadSamples(
      store, filter, AliveOf(call),
      [&](Sequence, const v1::Run& run, const RunSamples& samples) {
        collectors.try_emplace(Label(run.labels(), "build"), filter.selector)
            .first->second.Add(run, samples);
      }));
  std::map<std::string, LaunchSet> builds;
  for (auto& [build, collector] : collectors) {
    builds[build] = std::move(collector).Finish();
  }
  ASSIGN_OR_RETURN(
      v1::MeasureNoiseResponse answer,
      MeasureNoise(builds,
                   request.has_margin() ? request.margin() : kPrimaryMargin,
                   AliveOf(call)));
  if (builds.empty()) answer.add_warnings(ExplainNoMatch(store, filter));
  return answer;
}

}  // namespace

void AddCompareService(Services& services) {
  services.router.AddUnary<v1::CompareRequest>(
      "Query/Compare",
      [&services](const v1::CompareRequest& request, Call& call) {
        return CompareStored(services, request, call);
      });
  services.router.AddUnary<v1::MeasureNoiseRequest>(
      "Query/MeasureNoise",
      [&services](const v1::MeasureNoiseRequest& request, Call& call) {
        return MeasureStoredNoise(services.store, request, call);
      });
}

}  // namespace fleetprof
