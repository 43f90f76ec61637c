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
                                   bool operators, const AliveCheck& alive) {
  if (side.none_before_head) return LaunchSet();
  LaunchCollector collector(side.filter.selector,
                            operators ? StoredArtifacts(store) : nullptr);
  RETURN_IF_ERROR(
      ReadSamples(store, side.filter, alive,
                  [&](Sequence, const v1::Run& run, const RunSamples& samples) {
                    collector.Add(run, samples);
                  }));
  if (operators) {
    RETURN_IF_ERROR(store.Scan(side.filter, [&](const RunView& view) {
      collector.AddOperators(view);
      return alive();
    }));
  }
  return std::move(collector).Finish();
}

std::string ExplainEmpty(Store& store, const StoredSide& side) {
  if (!side.none_before_head) return ExplainNoMatch(store, side.filter);
  return "no build before the head matches " + side.filter.selector.ToString();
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

absl::StatusOr<v1::CompareResponse> CompareStored(
    Store& store, const v1::CompareRequest& request, const AliveCheck& alive,
    const std::string& public_url) {
  ASSIGN_OR_RETURN(Policy policy, PolicyFor(request, store));
  policy.deterministic = request.deterministic();
  ASSIGN_OR_RETURN(const StoredSides sides, ChooseSides(store, request));
  const bool operators = !request.headline_only();
  ASSIGN_OR_RETURN(const LaunchSet base,
                   ReadSide(store, sides.base, operators, alive));
  ASSIGN_OR_RETURN(const LaunchSet head,
                   ReadSide(store, sides.head, operators, alive));
  const auto side_of = [](const StoredSide& side, const LaunchSet& launches) {
    return Side{side.build, side.branch, side.filter.selector, {&launches}};
  };
  ASSIGN_OR_RETURN(
      v1::CompareResponse answer,
      Compare(
          side_of(sides.base, base), side_of(sides.head, head), policy,
          {.all_operators = request.all_operators(),
           .with_pairs = request.with_pairs(),
           .base_name = request.base().empty() ? "the base" : request.base(),
           .head_name = request.head(),
           .alive = alive}));
  answer.set_base_distance(sides.base_distance);
  if (request.base().empty() && head.tally.runs > 0 && base.tally.runs == 0) {
    if (answer.verdict() != v1::VERDICT_NO_DATA) {
      answer.add_warnings("there is no baseline");
    } else if (sides.base.own.matchers.empty()) {
      answer.set_summary("No data for the base. " + sides.why_base);
    } else {
      answer.set_summary(
          "No data for the base: " + ExplainEmpty(store, sides.base) + ".");
    }
  } else if (request.base().empty() && head.tally.runs > 0) {
    absl::StrAppend(answer.mutable_summary(), " ", sides.why_base);
  } else if (answer.verdict() == v1::VERDICT_NO_DATA &&
             (base.tally.runs == 0 || head.tally.runs == 0)) {
    const bool no_base = base.tally.runs == 0 && !request.base().empty();
    answer.set_summary(absl::StrCat(
        "No data for the ", no_base ? "base: " : "head: ",
        ExplainEmpty(store, no_base ? sides.base : sides.head), "."));
  }
  if (!public_url.empty() && !sides.base.own.matchers.empty()) {
    answer.set_page_url(PageOf(public_url, request, sides));
  }
  return answer;
}

void AddCompareService(Services& services) {
  services.router.AddUnary<v1::CompareRequest>(
      "Query/Compare",
      [&services](const v1::CompareRequest& request, Call& call) {
        return CompareStored(services.store, request, AliveOf(call),
                             services.public_url);
      });
  services.router.AddUnary<v1::MeasureNoiseRequest>(
      "Query/MeasureNoise",
      [&services](const v1::MeasureNoiseRequest& request, Call& call) {
        return MeasureStoredNoise(services.store, request, call);
      });
}

}  // namespace fleetprof
