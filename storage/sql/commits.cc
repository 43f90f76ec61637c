#include "storage/sql/commits.h"

#include <map>
#include <set>
#include <string>
#include <utility>

#include "analysis/policy/policy.h"
#include "base/status.h"
#include "storage/sql/values.h"

namespace fleetprof::sql {

absl::Status WriteCommits(Connection& connection,
                          absl::Span<const v1::Commit> commits) {
  Batch rows;
  std::set<absl::string_view> seen;
  for (const v1::Commit& commit : commits) {
    if (!seen.insert(commit.hash()).second) continue;
    rows.Add(commit.hash(), rows.Keep(commit.SerializeAsString()));
  }
  return connection.ExecuteAll(
      "INSERT INTO commits (hash, data) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
      rows);
}

absl::StatusOr<std::shared_ptr<const CommitGraph>> CommitReader::Read(
    Connection& connection) {
  std::shared_ptr<const Known> known = cache_.Find("");
  if (known == nullptr) known = std::make_shared<const Known>();
  int64_t last = known->last;
  std::vector<v1::Commit> commits;
  Rows rows = connection.Query(
      "SELECT id, data FROM commits WHERE id > ?1 ORDER BY id", last);
  while (rows.Next()) {
    last = rows.Integer(0);
    RETURN_IF_ERROR(ParseColumn(rows.Text(1), &commits.emplace_back()));
  }
  RETURN_IF_ERROR(rows.status());
  if (!commits.empty()) {
    for (const CommitGraph::Node& node : known->graph.nodes())
      commits.push_back(node.commit);
    constexpr size_t kBytesPerCommit = 400;
    const size_t bytes = commits.size() * kBytesPerCommit;
    known =
        std::make_shared<const Known>(last, CommitGraph(std::move(commits)));
    cache_.Put("", known, bytes);
  }
  return std::shared_ptr<const CommitGraph>(known, &known->graph);
}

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

}  // namespace fleetprof::sql
