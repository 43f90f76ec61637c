#include "storage/sql/commits.h"

#include <set>
#include <string>
#include <utility>
#include <vector>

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

}  // namespace fleetprof::sql
