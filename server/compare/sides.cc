#include "server/compare/sides.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "analysis/history/build_order.h"
#include "analysis/measure/collector.h"
#include "analysis/policy/policy.h"
#include "base/status.h"
#include "proto/values.h"
#include "server/compare/baseline.h"
#include "server/compare/page_url.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

using Newest = std::optional<v1::Run>;

absl::StatusOr<Newest> NewestRun(RunStore& store, const RunFilter& filter) {
  RunFilter wider = filter;
  wider.selector = WidenToLaunches(filter.selector);
  Newest newest;
  RETURN_IF_ERROR(
      store.List(wider, Order::kNewestFirst, [&](Sequence, const v1::Run& run) {
        if (SelectsLaunchOf(filter.selector, run)) {
          newest = run;
        }
        return !newest;
      }));
  return newest;
}

// A run of the latest build that `filter` matches and that is older than that
// of `later`, if there is such a run.
absl::StatusOr<Newest> RunOfLatestBuild(Store& store, const RunFilter& filter,
                                        const Newest& later) {
  ASSIGN_OR_RETURN(const auto order, store.OrderOfBuilds());
  // It is mostly one of the first few. Past those, one pass over the runs tells
  // which builds are worth a look.
  constexpr int kMostGuesses = 16;
  int guesses = 0;
  std::vector<std::string> names;
  const BuildOrder::Place* bound =
      later ? order->Find(Label(later->labels(), "branch"),
                          Label(later->labels(), "build"))
            : nullptr;
  for (const BuildOrder::Place* place : order->LatestFirst()) {
    const Build& build = place->build;
    if (bound != nullptr) {
      if (place == bound) bound = nullptr;
      continue;
    }
    if (!filter.selector.Allows("branch", build.branch) ||
        !filter.selector.Allows("build", build.name) ||
        (later && build.name == Label(later->labels(), "build"))) {
      continue;
    }
    if (++guesses == kMostGuesses) {
      ASSIGN_OR_RETURN(names, store.LabelValues(
                                  {"build", WidenToLaunches(filter.selector)}));
    }
    if (guesses >= kMostGuesses &&
        !std::ranges::binary_search(names, build.name))
      continue;
    RunFilter one = filter;
    one.selector = filter.selector.AndEquals("build", build.name)
                       .AndEquals("branch", build.branch);
    ASSIGN_OR_RETURN(const Newest run, NewestRun(store, one));
    if (run) return run;
  }
  return std::nullopt;
}

// A commit is one build wherever it is found. Any other name is that of another
// build on each branch, so the other branches are shut out. `preferred` is the
// one that is meant, if that is known.
absl::Status KeepToOneBranch(Store& store, const std::string& preferred,
                             StoredSide* side) {
  if (side->build.empty() || IsCommitHash(side->build)) return absl::OkStatus();
  Selector& selector = side->filter.selector;
  ASSIGN_OR_RETURN(std::vector<std::string> branches,
                   store.LabelValues({"branch", selector}));
  std::erase(branches, "");
  if (branches.size() < 2) return absl::OkStatus();
  if (std::erase(branches, preferred) == 0) {
    return Invalid("there is a build ", side->build,
                   " on each of the branches ", absl::StrJoin(branches, ", "),
                   "; say which, as in branch=", branches[0]);
  }
  side->branch = preferred;
  for (std::string& other : branches) {
    selector.matchers.push_back({"branch", std::move(other), true});
  }
  return absl::OkStatus();
}

// `head` is null if this is the head.
absl::StatusOr<StoredSide> ChooseSide(Store& store, const RunFilter& both,
                                      const std::string& text,
                                      const StoredSide* head) {
  ASSIGN_OR_RETURN(const Selector given, Selector::Parse(text));
  if (given.matchers.empty())
    return Invalid("give a selector, such as build=41");
  StoredSide side = {.filter = both};
  ASSIGN_OR_RETURN(side.own, CompleteBuildNames(store, given));
  Selector& selector = side.filter.selector = both.selector.And(side.own);
  const bool named = selector.Required("build") != nullptr;
  Newest run;
  if (!named) {
    Newest shared;  // A run of the head that this side matches too.
    if (head != nullptr && !head->build.empty()) {
      RunFilter overlap = head->filter;
      overlap.selector = overlap.selector.And(side.own);
      RETURN_IF_ERROR(store.List(overlap, Order::kNewestFirst,
                                 [&](Sequence, const v1::Run& one) {
                                   shared = one;
                                   return false;
                                 }));
    }
    ASSIGN_OR_RETURN(run, RunOfLatestBuild(store, side.filter, shared));
    side.none_before_head = shared && !run;
  }
  if (!run && !side.none_before_head) {
    ASSIGN_OR_RETURN(run, NewestRun(store, side.filter));
  }
  if (!run) return side;
  side.build = Label(run->labels(), "build");
  side.branch = Label(run->labels(), "branch");
  if (!named) selector = selector.AndEquals("build", side.build);
  const std::string preferred = !named            ? side.branch
                                : head != nullptr ? head->branch
                                                  : "";
  RETURN_IF_ERROR(KeepToOneBranch(store, preferred, &side));
  return side;
}

}  // namespace

absl::StatusOr<StoredSides> ChooseSides(Store& store,
                                        const v1::CompareRequest& request) {
  ASSIGN_OR_RETURN(const RunFilter both, FilterOf(store, request.selection()));
  StoredSides sides;
  ASSIGN_OR_RETURN(
      sides.head,
      About("head", ChooseSide(store, both, request.head(), nullptr)));
  std::string base = request.base();
  if (base.empty()) {
    ASSIGN_OR_RETURN(Baseline baseline, FindBaseline(store, both, sides.head,
                                                     request.base_branch()));
    sides.base_distance = baseline.distance;
    sides.why_base = std::move(baseline.why);
    sides.base.none_before_head = baseline.selector.matchers.empty();
    if (sides.base.none_before_head) return sides;
    base = baseline.selector.And(NarrowingOf(sides.head)).ToString();
  }
  ASSIGN_OR_RETURN(sides.base,
                   About("base", ChooseSide(store, both, base, &sides.head)));
  return sides;
}

std::string PageOf(const std::string& public_url,
                   const v1::CompareRequest& request,
                   const StoredSides& sides) {
  // A link must lead to the same builds tomorrow.
  const auto pinned = [](const StoredSide& side) {
    return (side.build.empty()
                ? side.own
                : side.own.Without("build").AndEquals("build", side.build))
        .ToString();
  };
  const auto time = [](bool given, const google::protobuf::Timestamp& stamp) {
    return given ? absl::FormatTime(FromTimestamp(stamp), absl::UTCTimeZone())
                 : "";
  };
  const v1::RunSelection& selection = request.selection();
  return PageUrl(
      public_url, "compare",
      {{"base", pinned(sides.base)},
       {"head", pinned(sides.head)},
       {"where", selection.selector()},
       {"since", time(selection.has_since(), selection.since())},
       {"until", time(selection.has_until(), selection.until())},
       {"margin",
        request.has_margin() ? absl::StrCat(request.margin() * 100) : ""}});
}

}  // namespace fleetprof
