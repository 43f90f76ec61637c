#include "server/compare/service.h"

#include <string>
#include <utility>
#include <vector>

#include "analysis/compare/compare.h"
#include "analysis/launches/collector.h"
#include "analysis/verify/verdict.h"
#include "base/status.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

template <typename Request>
absl::StatusOr<CompareOptions> OptionsOf(const Request& request, Call& call) {
  const double margin =
      request.has_margin() ? request.margin() : kDefaultMargin;
  RETURN_IF_ERROR(ValidateMargin(margin));
  return CompareOptions{.margin = margin,
                        .alive = [&call] { return call.Alive(); }};
}

absl::StatusOr<RunFilter> FilterOfSide(RunFilter shared,
                                       const std::string& text) {
  ASSIGN_OR_RETURN(const Selector own, Selector::Parse(text));
  if (own.matchers.empty()) return Invalid("give a selector, such as build=41");
  shared.selector = shared.selector.And(own);
  return shared;
}

// Counts the runs of a scan whose outputs are wrong.
class FailedChecks {
 public:
  void Add(const v1::Run& run) {
    // A run that must be loaded waits, so that no read is inside another.
    const auto verdict = JudgeOutputs(run, [](const std::string& /*id*/) {
      return absl::UnavailableError("the scan is still going");
    });
    if (verdict.ok()) {
      Count(*verdict);
    } else {
      waiting_.push_back(run.id());
    }
  }

  absl::StatusOr<uint32_t> Finish(Store& store, Call& call) {
    for (const std::string& id : waiting_) {
      RETURN_IF_ERROR(call.Alive());
      const absl::StatusOr<LoadedRun> loaded = LoadStoredRun(store, id);
      if (absl::IsNotFound(loaded.status())) continue;  // Deleted meanwhile.
      RETURN_IF_ERROR(loaded.status());
      Count(JudgeOutputs(*loaded));
    }
    return count_;
  }

 private:
  void Count(const OutputVerdict& verdict) {
    if (verdict.check == v1::Outcome::CHECK_FAILED) ++count_;
  }

  uint32_t count_ = 0;
  std::vector<std::string> waiting_;
};

absl::StatusOr<LaunchSet> ReadSide(Store& store, const RunFilter& filter,
                                   bool operators, Call& call) {
  LaunchCollector collector({.operators = operators,
                             .selector = filter.selector,
                             .artifacts = StoredArtifacts(store)});
  FailedChecks checks;
  RETURN_IF_ERROR(StoredRuns(store, filter, call)([&](const RunView& view) {
    collector.Add(view);
    checks.Add(view.run);
    return absl::OkStatus();
  }));
  LaunchSet launches = std::move(collector).Finish();
  ASSIGN_OR_RETURN(launches.tally.runs_with_failed_checks,
                   checks.Finish(store, call));
  return launches;
}

absl::StatusOr<v1::CompareResponse> CompareStored(
    Store& store, const v1::CompareRequest& request, Call& call) {
  ASSIGN_OR_RETURN(CompareOptions options, OptionsOf(request, call));
  options.deterministic = request.deterministic();
  options.all_operators = request.all_operators();
  ASSIGN_OR_RETURN(const RunFilter both, RunFilter::From(request.selection()));
  ASSIGN_OR_RETURN(const RunFilter base_runs,
                   About("base", FilterOfSide(both, request.base())));
  ASSIGN_OR_RETURN(const RunFilter head_runs,
                   About("head", FilterOfSide(both, request.head())));
  const bool operators = !request.headline_only();
  ASSIGN_OR_RETURN(const LaunchSet base,
                   ReadSide(store, base_runs, operators, call));
  ASSIGN_OR_RETURN(const LaunchSet head,
                   ReadSide(store, head_runs, operators, call));
  ASSIGN_OR_RETURN(v1::CompareResponse answer, Compare(base, head, options));
  if (base.tally.runs == 0 || head.tally.runs == 0) {
    const bool no_base = base.tally.runs == 0;
    answer.set_summary(absl::StrCat(
        "No data for the ", no_base ? "base: " : "head: ",
        ExplainNoMatch(store, no_base ? base_runs : head_runs), "."));
  }
  return answer;
}

absl::StatusOr<v1::MeasureNoiseResponse> MeasureStoredNoise(
    Store& store, const v1::MeasureNoiseRequest& request, Call& call) {
  ASSIGN_OR_RETURN(const CompareOptions options, OptionsOf(request, call));
  ASSIGN_OR_RETURN(const RunFilter filter,
                   RunFilter::From(request.selection()));
  ASSIGN_OR_RETURN(const LaunchSet launches,
                   CollectLaunches(StoredRuns(store, filter, call),
                                   {.selector = filter.selector,
                                    .artifacts = StoredArtifacts(store)}));
  ASSIGN_OR_RETURN(v1::MeasureNoiseResponse answer,
                   MeasureNoise(launches, options));
  if (launches.tally.runs == 0) {
    answer.add_warnings(ExplainNoMatch(store, filter));
  }
  return answer;
}

}  // namespace

void AddCompareService(Services& services) {
  Store& store = services.store;
  services.router.AddUnary<v1::CompareRequest>(
      "Query/Compare", [&store](const v1::CompareRequest& request, Call& call) {
        return CompareStored(store, request, call);
      });
  services.router.AddUnary<v1::MeasureNoiseRequest>(
      "Query/MeasureNoise",
      [&store](const v1::MeasureNoiseRequest& request, Call& call) {
        return MeasureStoredNoise(store, request, call);
      });
}

}  // namespace fleetprof
