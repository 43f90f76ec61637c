#ifndef FLEETPROF_STORAGE_SQL_BUILD_READER_H_
#define FLEETPROF_STORAGE_SQL_BUILD_READER_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/cache.h"
#include "storage/build_store.h"
#include "storage/sql/commits.h"
#include "storage/sql/connection.h"

namespace fleetprof::sql {

// Builds as they stand among the commits. BuildStore describes each function.
// Safe to call from any thread.
class BuildReader {
 public:
  explicit BuildReader(CommitReader& commits) : commits_(commits) {}

  absl::StatusOr<std::vector<Build>> Builds(Connection& connection);
  // Worked out again only when a build or a commit has changed.
  absl::StatusOr<std::shared_ptr<const BuildOrder>> OrderOfBuilds(
      Connection& connection);

 private:
  using KnownOrder = std::pair<int64_t, BuildOrder>;  // With its revision.

  CommitReader& commits_;
  Cache<KnownOrder> order_;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_BUILD_READER_H_
