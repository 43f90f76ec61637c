#ifndef FLEETPROF_STORAGE_POLICY_STORE_H_
#define FLEETPROF_STORAGE_POLICY_STORE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace fleetprof {

struct StoredPolicy {
  std::string text;
  absl::Time set_time;
  uint64_t revision = 0;  // Grows with each set, by any server.
};

// The servers' one policy, as text that the store does not read.
class PolicyStore {
 public:
  virtual ~PolicyStore() = default;

  // Revision 0 and no text if it was never set.
  virtual absl::StatusOr<StoredPolicy> Policy() = 0;
  virtual absl::Status SetPolicy(const std::string& text) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_POLICY_STORE_H_
