#ifndef FLEETPROF_STORAGE_SQL_BUILDS_H_
#define FLEETPROF_STORAGE_SQL_BUILDS_H_

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/history/build.h"
#include "fleetprof/v1/run.pb.h"
#include "storage/sql/connection.h"

namespace fleetprof::sql {

// Builds on their way into their table, which keeps the earliest of each time.
class BuildRows {
 public:
  void See(const Build& build);
  // A run without a `build` label has none.
  void See(const v1::Run& run);
  absl::Status Write(Connection& connection) const;

 private:
  struct Times {
    int64_t built_us = std::numeric_limits<int64_t>::max();
    int64_t received_us = std::numeric_limits<int64_t>::max();
    std::string commit;
  };

  std::map<std::pair<std::string, std::string>, Times> builds_;
};

absl::StatusOr<std::vector<Build>> ReadBuilds(Connection& connection);

absl::StatusOr<int64_t> ReadBuildsRevision(Connection& connection);
absl::Status RaiseBuildsRevision(Connection& connection);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_BUILDS_H_
