#include "server/compare/baseline.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analysis/measure/case.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr int kMostCandidates = 100;

absl::StatusOr<bool> HasRuns(Store& store, RunFilter filter,
                             const Selector& more) {
  filter.selector = filter.selector.And(more);
  bool any = false;
  RETURN_IF_ERROR(store.List(filter, Order::kNewestFirst,
                             [&any](Sequence, const v1::Run& run) {
                               any = run.failure_count() == 0;
                               return !any;
                             }));
  return any;
}

// The models, device types and backends that a build ran.
absl::StatusOr<std::set<std::string>> CoverageOf(Store& store,
                                                 const Selector& selector) {
  std::set<std::string> coverage;
  for (const char* label : {"model", "device_type", "backend"}) {
    ASSIGN_OR_RETURN(const auto values, store.LabelValues({label, selector}));
    for (const std::string& value : values) {
      coverage.insert(absl::StrCat(label, "=", value));
    }
  }
  return coverage;
}

Selector SelectorOf(const Build& build) {
  return Selector()
      .AndEquals("build", build.name)
      .AndEquals("branch", build.branch);
}

}  // namespace

Selector NarrowingOf(const StoredSide& head) {
  Selector narrowing = head.own;
  std::erase_if(narrowing.matchers, [](const Matcher& matcher) {
    return CaseKey().Find(matcher.label) == nullptr;
  });
  return narrowing;
}

absl::StatusOr<Baseline> FindBaseline(Store& store, const RunFilter& selection,
                                      const StoredSide& head,
                                      const std::string& branch) {
  RunFilter both = selection;
  both.selector = both.selector.And(NarrowingOf(head));
  ASSIGN_OR_RETURN(const auto order, store.OrderOfBuilds());
  const std::string named = branch.empty() ? "main or master" : branch;
  const auto is_base = [&](const std::string& name) {
    return branch.empty() ? name == "main" || name == "master" : name == branch;
  };
  const BuildOrder::Place* const own = order->Find(head.branch, head.build);
  ASSIGN_OR_RETURN(const auto graph, store.Commits());
  const CommitGraph::Node* const from =
      own == nullptr ? nullptr : graph->Find(own->build.commit);
  if (from == nullptr) {
    if (own != nullptr &&
        (is_base(head.branch) || (head.branch.empty() && branch.empty()))) {
      return Baseline{Selector().AndEquals("branch", head.branch), 0,
                      "The base is the build before it on its branch."};
    }
    return Baseline{.why = absl::StrCat(
                        "The head is not on ", named,
                        ", and its commit is unknown. Run `fleetprof builds "
                        "record` in its checkout, or give --base.")};
  }

  std::multimap<const CommitGraph::Node*, const Build*> by_commit;
  for (const BuildOrder::Place* place : order->LatestFirst()) {
    const Build& build = place->build;
    if (!build.commit.empty() &&
        is_base(build.branch.empty() ? build.recorded_branch : build.branch)) {
      by_commit.emplace(graph->Find(build.commit), &build);
    }
  }
  // A build that is still being measured, or that ran only some models, would
  // let the head's other cases pass as new. So the one that has most of them
  // wins.
  ASSIGN_OR_RETURN(const auto needed, CoverageOf(store, head.filter.selector));
  const Build* found = nullptr;
  ptrdiff_t covered = -1;
  int candidates = 0;
  const auto consider = [&](const Build& build) -> absl::Status {
    ASSIGN_OR_RETURN(const bool measured,
                     HasRuns(store, both, SelectorOf(build)));
    if (!measured) return absl::OkStatus();
    ++candidates;
    ASSIGN_OR_RETURN(const auto own,
                     CoverageOf(store, both.selector.And(SelectorOf(build))));
    const ptrdiff_t count = std::ranges::count_if(
        needed, [&](const std::string& one) { return own.contains(one); });
    if (count > covered) found = &build;
    covered = std::max(covered, count);
    return absl::OkStatus();
  };
  absl::Status status;
  std::optional<CommitGraph::Ancestor> ancestor =
      graph->Nearest(*from, [&](const auto& node) {
        for (auto [at, end] = by_commit.equal_range(&node); at != end; ++at) {
          status.Update(consider(*at->second));
        }
        return covered == std::ssize(needed) || candidates >= kMostCandidates ||
               !status.ok();
      });
  RETURN_IF_ERROR(status);
  if (found != nullptr && covered < std::ssize(needed)) {
    ancestor = graph->Nearest(*from, [found](const auto& node) {
      return node.commit.hash() == found->commit;
    });
  }
  if (found != nullptr && ancestor) {
    return Baseline{
        SelectorOf(*found), ancestor->distance,
        absl::StrCat(
            "The base is the nearest ancestor that was measured alike on ",
            found->branch.empty() ? found->recorded_branch : found->branch,
            ", ", Counted(ancestor->distance, "commit"), " back.")};
  }
  return Baseline{
      .why = absl::StrCat(
          "No ancestor of the head has runs on ", named, ".",
          graph->Missing(*from, 1).empty()
              ? ""
              : " Some are unknown, as from a shallow clone: run `git fetch "
                "--unshallow` and `fleetprof builds record` there.")};
}

}  // namespace fleetprof
