#ifndef FLEETPROF_STORAGE_BUILD_STORE_H_
#define FLEETPROF_STORAGE_BUILD_STORE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/commits/graph.h"
#include "analysis/history/build_order.h"

namespace fleetprof {

// Each branch and build that was recorded, or that a run ever had as labels.
// Builds outlive runs.
class BuildStore {
 public:
  virtual ~BuildStore() = default;

  // In no order. Each has the earliest times of all its runs, in whole
  // microseconds.
  virtual absl::StatusOr<std::vector<Build>> Builds() = 0;
  virtual absl::StatusOr<std::shared_ptr<const BuildOrder>> OrderOfBuilds() = 0;

  // Adds builds, or gives them earlier times and, if recorded, their commits.
  virtual absl::Status RecordBuilds(const std::vector<Build>& builds) = 0;

  virtual absl::StatusOr<std::shared_ptr<const CommitGraph>> Commits() = 0;
  // They must be normalized. One that is known stays as it is.
  virtual absl::Status RecordCommits(
      const std::vector<v1::Commit>& commits) = 0;

  // Grows whenever any server changes a build or adds a commit.
  virtual absl::StatusOr<uint64_t> BuildsRevision() = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_BUILD_STORE_H_
