#ifndef FLEETPROF_STORAGE_REGRESSION_STORE_H_
#define FLEETPROF_STORAGE_REGRESSION_STORE_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "fleetprof/v1/regressions.pb.h"

namespace fleetprof {

struct StoredRegressions {
  std::vector<v1::Regression> records;  // Sorted by id.
  uint64_t revision = 0;                // Grows with each put, by any server.
};

// The records of regressions. They outlive runs.
class RegressionStore {
 public:
  virtual ~RegressionStore() = default;

  virtual absl::StatusOr<StoredRegressions> Regressions() = 0;
  // Adds records, or replaces those with their ids. ABORTED, and nothing is
  // written, unless `revision` is still the store's.
  virtual absl::Status PutRegressions(
      const std::vector<v1::Regression>& records, uint64_t revision) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_REGRESSION_STORE_H_
