#ifndef FLEETPROF_AGENT_MONITOR_TARGET_MEMORY_H_
#define FLEETPROF_AGENT_MONITOR_TARGET_MEMORY_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace fleetprof::monitor {

// The memory of a running microcontroller. Destroying it leaves the target
// running.
//
// The code of a failure says what may help:
//   UNAVAILABLE          connect again;
//   FAILED_PRECONDITION  ask again later, as the target is not ready;
//   any other            nothing.
class TargetMemory {
 public:
  virtual ~TargetMemory() = default;

  // `address` and `size` are multiples of 4.
  virtual absl::StatusOr<std::string> Read(uint32_t address, size_t size) = 0;

  // Says that no more reads follow for now.
  virtual absl::Status Release() { return absl::OkStatus(); }
};

// Connects to a target, with a reset if `reset` is set.
using Connector =
    std::function<absl::StatusOr<std::unique_ptr<TargetMemory>>(bool reset)>;

inline std::string Hex(uint64_t address) {
  return absl::StrCat("0x", absl::Hex(address, absl::kZeroPad8));
}

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_TARGET_MEMORY_H_
