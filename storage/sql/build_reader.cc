#include "storage/sql/build_reader.h"

#include <map>
#include <string>

#include "analysis/policy/policy.h"
#include "base/status.h"
#include "storage/sql/builds.h"

namespace fleetprof::sql {
namespace {

constexpr size_t kBytesPerBuild = 512;

// Gives builds what follows from their names, their namesakes and the graph.
void PlaceInGraph(const CommitGraph& graph, std::vector<Build>* builds) {
  if (graph.nodes().empty()) return;
  std::multimap<std::string, Build> recorded;
  for (const Build& build : *builds) {
    if (build.recorded) recorded.emplace(build.name, build);
  }
  for (Build& build : *builds) {
    // A build is one with its namesake if one of the two names no branch.
    if (recorded.count(build.name) == 1) {
      const Build& namesake = recorded.find(build.name)->second;
      if (build.branch.empty() || namesake.branch.empty()) {
        build.commit = namesake.commit;
        build.recorded_branch = namesake.branch;
      }
    }
    const CommitGraph::Node* const node =
        !build.commit.empty()       ? graph.Find(build.commit)
        : MayBeginAHash(build.name) ? graph.Find(build.name)
                                    : nullptr;
    if (node == nullptr) continue;
    build.commit = node->commit.hash();
    build.commit_order = node->order;
  }
}

}  // namespace

absl::StatusOr<std::vector<Build>> BuildReader::Builds(Connection& connection) {
  ASSIGN_OR_RETURN(std::vector<Build> builds, ReadBuilds(connection));
  ASSIGN_OR_RETURN(const auto graph, commits_.Read(connection));
  PlaceInGraph(*graph, &builds);
  return builds;
}

absl::StatusOr<std::shared_ptr<const BuildOrder>> BuildReader::OrderOfBuilds(
    Connection& connection) {
  ASSIGN_OR_RETURN(const int64_t revision, ReadBuildsRevision(connection));
  std::shared_ptr<const KnownOrder> known = order_.Find("");
  if (known == nullptr || known->first != revision) {
    ASSIGN_OR_RETURN(std::vector<Build> builds, Builds(connection));
    const size_t bytes = builds.size() * kBytesPerBuild;
    known = std::make_shared<const KnownOrder>(revision, std::move(builds));
    order_.Put("", known, bytes);
  }
  return std::shared_ptr<const BuildOrder>(known, &known->second);
}

}  // namespace fleetprof::sql
