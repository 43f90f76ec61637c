#ifndef FLEETPROF_STORAGE_BUILD_STORE_H_
#define FLEETPROF_STORAGE_BUILD_STORE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "analysis/history/build.h"

namespace fleetprof {

// Each branch and build that a run ever had as labels. Builds outlive runs.
class BuildStore {
 public:
  virtual ~BuildStore() = default;

  // In no order. Each has the earliest times of all its runs, in whole
  // microseconds.
  virtual absl::StatusOr<std::vector<Build>> Builds() = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_BUILD_STORE_H_
