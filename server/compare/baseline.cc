#include "server/compare/baseline.h"

#include <algorithm>
#include <map>
#include <vector>

#include "analysis/measure/case.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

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
  ASSIGN_OR_RETURN(const std::vector<Build> builds, store.Builds());
  const std::string named = branch.empty() ? "main or master" : branch;
  const auto is_base = [&](const std::string& name) {
    return branch.empty() ? name == "main" || name == "master" : name == branch;
  };
  const auto own = std::ranges::find_if(builds, [&](const Build& build) {
    return build.name == head.build && build.branch == head.branch;
  });
  ASSIGN_OR_RETURN(const auto graph, store.Commits());
  const CommitGraph::Node* const from =
      own == builds.end() ? nullptr : graph->Find(own->commit);
  if (from == nullptr) {
    if (own != builds.end() &&
        (is_base(head.branch) || (head.branch.empty() && branch.empty()))) {
      return Baseline{Selector().AndEquals("branch", head.branch), 0,
                      "The base is the build before it on its branch."};
    }
    return Baseline{.why = absl::StrCat(
                        "The head is not on ", named,
                        ", and its commit is unknown. Run `fleetprof builds "
                        "record` in its checkout, or give --base.")};
  }

  std::multimap<absl::string_view, const Build*> by_commit;
  for (const Build& build : builds) {
    if (!build.commit.empty() &&
        is_base(build.branch.empty() ? build.recorded_branch : build.branch)) {
      by_commit.emplace(build.commit, &build);
    }
  }
  absl::Status status;
  const Build* found = nullptr;
  const auto ancestor = graph->Nearest(*from, [&](const auto& node) {
    for (auto [at, end] = by_commit.equal_range(node.commit.hash());
         at != end && found == nullptr && status.ok(); ++at) {
      const auto measured = HasRuns(store, both, SelectorOf(*at->second));
      status = measured.status();
      if (measured.value_or(false)) found = at->second;
    }
    return found != nullptr || !status.ok();
  });
  RETURN_IF_ERROR(status);
  if (found != nullptr && ancestor) {
    return Baseline{
        SelectorOf(*found), ancestor->distance,
        absl::StrCat(
            "The base is the nearest ancestor with runs on ",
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
