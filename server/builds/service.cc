#include "server/builds/service.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "analysis/history/build_order.h"
#include "base/text.h"
#include "proto/values.h"
#include "schema/validate.h"
#include "server/compare/service.h"

namespace fleetprof {
namespace {

constexpr int kMaxCommitsAtOnce = 10'000;
constexpr size_t kMostMissing = 100;
constexpr uint32_t kUsualBuilds = 20;
constexpr uint32_t kMostBuilds = 200;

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

absl::StatusOr<v1::ListBuildsResponse> ListBuilds(
    Services& services, const v1::ListBuildsRequest& request, Call& call) {
  ASSIGN_OR_RETURN(std::vector<Build> builds, services.store.Builds());
  ASSIGN_OR_RETURN(const auto graph, services.store.Commits());
  const BuildOrder order(std::move(builds));
  const uint32_t limit = request.limit() == 0
                             ? kUsualBuilds
                             : std::min(request.limit(), kMostBuilds);
  v1::ListBuildsResponse response;
  for (const BuildOrder::Place* place : order.LatestFirst()) {
    const Build& build = place->build;
    // Runs that name no branch are listed with the build that was recorded.
    if ((!request.branch().empty() && build.branch != request.branch()) ||
        (build.branch.empty() && !build.recorded_branch.empty())) {
      continue;
    }
    if (std::cmp_equal(response.builds_size(), limit)) break;
    v1::BuildStatus& status = *response.add_builds();
    status.set_build(build.name);
    status.set_branch(build.branch);
    status.set_commit(build.commit);
    *status.mutable_time() = ToTimestamp(place->time());
    if (const CommitGraph::Node* node = graph->Find(build.commit)) {
      status.set_subject(node->commit.subject());
    }
    const BuildOrder::Place* const bare = order.Find("", build.name);
    const bool unlabelled = build.recorded && bare != nullptr &&
                            bare->build.recorded_branch == build.branch;
    v1::CompareRequest comparison;
    comparison.set_headline_only(true);
    comparison.set_head(Selector()
                            .AndEquals("build", build.name)
                            .AndEquals("branch", unlabelled ? "" : build.branch)
                            .ToString());
    if (build.commit.empty()) comparison.set_base_branch(build.branch);
    ASSIGN_OR_RETURN(const v1::CompareResponse answer,
                     CompareStored(services.store, comparison, AliveOf(call)));
    status.set_verdict(answer.verdict());
    status.set_base_build(answer.base_build());
    status.set_summary(answer.summary());
  }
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
        return ListBuilds(services, request, call);
      });
}

}  // namespace fleetprof
