#include "server/builds/service.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "analysis/history/build_order.h"
#include "analysis/policy/policy.h"
#include "base/text.h"
#include "proto/values.h"
#include "schema/validate.h"
#include "server/compare/service.h"

namespace fleetprof {
namespace {

constexpr int kMaxCommitsAtOnce = 10'000;
constexpr size_t kMostMissing = 100;
constexpr uint32_t kUsualBuilds = 20;
constexpr uint32_t kMostJudgedBuilds = 200;
constexpr uint32_t kMostBuilds = 10'000;
constexpr int kMostListedCommits = 500;

absl::StatusOr<v1::RecordBuildResponse> RecordBuild(
    Store& store, v1::RecordBuildRequest& request, const Call& call) {
  if (!call.caller.device.empty()) {
    return absl::PermissionDeniedError(
        "a token that is bound to a device cannot record builds");
  }
  RETURN_IF_ERROR(About("commit", ValidateCommitHash(request.commit())));
  if (request.build().empty()) request.set_build(request.commit());
  v1::PushRequest as_run;
  Labels& labels = *as_run.mutable_labels();
  labels["build"] = request.build();
  if (!request.branch().empty()) labels["branch"] = request.branch();
  RETURN_IF_ERROR(NormalizeRun(&as_run));
  if (request.commits_size() > kMaxCommitsAtOnce) {
    return Invalid("send at most ", FormatCount(kMaxCommitsAtOnce),
                   " commits at once");
  }
  ASSIGN_OR_RETURN(auto graph, store.Commits());
  std::vector<v1::Commit> commits;
  for (v1::Commit& commit : *request.mutable_commits()) {
    RETURN_IF_ERROR(NormalizeCommit(&commit));
    if (graph->Find(commit.hash()) == nullptr) {
      commits.push_back(std::move(commit));
    }
  }
  if (graph->nodes().size() + commits.size() > kMaxCommits) {
    return Invalid("a store keeps at most ", FormatCount(kMaxCommits),
                   " commits");
  }
  RETURN_IF_ERROR(store.RecordCommits(commits));
  ASSIGN_OR_RETURN(graph, store.Commits());
  const CommitGraph::Node* const node = graph->Find(request.commit());
  if (node == nullptr) {
    return Invalid("commit ", request.commit(), " is unknown; send it too");
  }
  RETURN_IF_ERROR(store.RecordBuilds({{.branch = request.branch(),
                                       .name = request.build(),
                                       .first_receipt = absl::Now(),
                                       .recorded = true,
                                       .commit = request.commit()}}));
  v1::RecordBuildResponse response;
  response.set_build(request.build());
  response.set_branch(request.branch());
  response.set_commit(request.commit());
  for (std::string& hash : graph->Missing(*node, kMostMissing)) {
    response.add_missing(std::move(hash));
  }
  return response;
}

v1::BuildStatus::Order OrderOf(const BuildOrder::Place& place) {
  if (place.build.commit_order) return v1::BuildStatus::ORDER_ANCESTRY;
  if (place.build.build_time) return v1::BuildStatus::ORDER_BUILD_TIME;
  return place.numbered ? v1::BuildStatus::ORDER_NUMBER
                        : v1::BuildStatus::ORDER_FIRST_RECEIPT;
}

v1::BuildStatus Describe(const BuildOrder::Place& place,
                         const BuildOrder& order, const CommitGraph& graph) {
  const Build& build = place.build;
  v1::BuildStatus status;
  status.set_build(build.name);
  status.set_branch(build.branch);
  status.set_commit(build.commit);
  status.set_order(OrderOf(place));
  *status.mutable_time() = ToTimestamp(place.time());
  if (const CommitGraph::Node* node = graph.Find(build.commit)) {
    status.set_subject(node->commit.subject());
  }
  const BuildOrder::Place* const bare = order.Find("", build.name);
  const bool unlabelled = build.recorded && bare != nullptr &&
                          bare->build.recorded_branch == build.branch;
  v1::CompareRequest& comparison = *status.mutable_comparison();
  comparison.set_head(Selector()
                          .AndEquals("build", build.name)
                          .AndEquals("branch", unlabelled ? "" : build.branch)
                          .ToString());
  if (build.commit.empty()) comparison.set_base_branch(build.branch);
  return status;
}

absl::Status AddVerdict(Store& store, Call& call, v1::BuildStatus* status) {
  v1::CompareRequest comparison = status->comparison();
  comparison.set_headline_only(true);
  ASSIGN_OR_RETURN(const v1::CompareResponse answer,
                   CompareStored(store, comparison, AliveOf(call)));
  status->set_verdict(answer.verdict());
  status->set_base_build(answer.base_build());
  status->set_summary(answer.summary());
  return absl::OkStatus();
}

// Whether one of the sorted `names` is that build's, or begins its hash.
bool IsAmong(const std::vector<std::string>& names, absl::string_view build) {
  for (size_t size = build.size(); size > 0; --size) {
    const absl::string_view start = build.substr(0, size);
    if (!NamesBuild(start, build)) break;
    if (std::binary_search(names.begin(), names.end(), start)) return true;
  }
  return false;
}

absl::StatusOr<v1::ListBuildsResponse> ListBuilds(
    Store& store, const v1::ListBuildsRequest& request, Call& call) {
  ASSIGN_OR_RETURN(const auto order, store.OrderOfBuilds());
  ASSIGN_OR_RETURN(const auto graph, store.Commits());
  const uint32_t most =
      request.without_verdicts() ? kMostBuilds : kMostJudgedBuilds;
  const uint32_t limit =
      request.limit() == 0 ? kUsualBuilds : std::min(request.limit(), most);
  std::vector<std::string> names(request.builds().begin(),
                                 request.builds().end());
  std::ranges::sort(names);
  std::set<absl::string_view> branches = {""};
  v1::ListBuildsResponse response;
  for (const BuildOrder::Place* place : order->LatestFirst()) {
    const Build& build = place->build;
    if (branches.insert(build.branch).second)
      response.add_branches(build.branch);
    // Runs that name no branch are listed with the build that was recorded.
    if ((!request.branch().empty() && build.branch != request.branch()) ||
        (build.branch.empty() && !build.recorded_branch.empty()) ||
        (!names.empty() && !IsAmong(names, build.name))) {
      continue;
    }
    response.set_build_count(response.build_count() + 1);
    if (response.build_count() <= request.skip() ||
        std::cmp_equal(response.builds_size(), limit)) {
      continue;
    }
    v1::BuildStatus& status = *response.add_builds() =
        Describe(*place, *order, *graph);
    if (!request.without_verdicts()) {
      RETURN_IF_ERROR(AddVerdict(store, call, &status));
    }
  }
  return response;
}

absl::StatusOr<v1::ListCommitsResponse> ListCommits(
    Store& store, const v1::ListCommitsRequest& request) {
  ASSIGN_OR_RETURN(const auto graph, store.Commits());
  const CommitGraph::Node* node = graph->Find(request.head());
  if (node == nullptr) {
    return absl::NotFoundError(
        "the head's commit is unknown; run `fleetprof builds record`");
  }
  const CommitGraph::Node* const base = graph->Find(request.base());
  v1::ListCommitsResponse response;
  // A base that was merged in is never reached, but is passed in the order.
  const auto is_after_base = [&] {
    return node != base && (base == nullptr || node->order >= base->order);
  };
  while (node != nullptr && is_after_base() &&
         response.commits_size() < kMostListedCommits) {
    const v1::Commit& commit = *response.add_commits() = node->commit;
    if (request.base().empty()) return response;
    node = commit.parents().empty() ? nullptr : graph->Find(commit.parents(0));
  }
  response.set_truncated(node == nullptr || is_after_base());
  return response;
}

}  // namespace

void AddBuildsService(Services& services) {
  services.router.AddUnary<v1::RecordBuildRequest>(
      "Ingest/RecordBuild", [&services](auto& request, Call& call) {
        return RecordBuild(services.store, request, call);
      });
  services.router.AddUnary<v1::ListBuildsRequest>(
      "Query/ListBuilds", [&services](const auto& request, Call& call) {
        return ListBuilds(services.store, request, call);
      });
  services.router.AddUnary<v1::ListCommitsRequest>(
      "Query/ListCommits", [&services](const auto& request, Call&) {
        return ListCommits(services.store, request);
      });
}

}  // namespace fleetprof
