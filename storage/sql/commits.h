#ifndef FLEETPROF_STORAGE_SQL_COMMITS_H_
#define FLEETPROF_STORAGE_SQL_COMMITS_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "analysis/commits/graph.h"
#include "analysis/history/build.h"
#include "storage/sql/connection.h"

namespace fleetprof::sql {

// Those that are there already stay as they are.
absl::Status WriteCommits(Connection& connection,
                          absl::Span<const v1::Commit> commits);

// Keeps the stored commits in memory. Safe to call from any thread.
class CommitCache {
 public:
  absl::StatusOr<std::shared_ptr<const CommitGraph>> Read(
      Connection& connection);

 private:
  absl::Mutex mu_;
  int64_t last_ ABSL_GUARDED_BY(mu_) = 0;  // The number of the last one read.
  std::shared_ptr<const CommitGraph> graph_ ABSL_GUARDED_BY(mu_) =
      std::make_shared<CommitGraph>();
};

// Gives builds what follows from their names, their namesakes and the graph.
void PlaceInGraph(const CommitGraph& graph, std::vector<Build>* builds);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_COMMITS_H_
