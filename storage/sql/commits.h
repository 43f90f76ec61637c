#ifndef FLEETPROF_STORAGE_SQL_COMMITS_H_
#define FLEETPROF_STORAGE_SQL_COMMITS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "analysis/commits/graph.h"
#include "base/cache.h"
#include "storage/sql/connection.h"

namespace fleetprof::sql {

// Those that are there already stay as they are.
absl::Status WriteCommits(Connection& connection,
                          absl::Span<const v1::Commit> commits);

// Reads only the commits that the cache lacks. Safe to call from any thread.
class CommitReader {
 public:
  absl::StatusOr<std::shared_ptr<const CommitGraph>> Read(
      Connection& connection);

 private:
  struct Known {
    int64_t last = 0;  // The number of the last one that it has.
    CommitGraph graph;
  };

  Cache<Known> cache_;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_COMMITS_H_
