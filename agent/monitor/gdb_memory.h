#ifndef FLEETPROF_AGENT_MONITOR_GDB_MEMORY_H_
#define FLEETPROF_AGENT_MONITOR_GDB_MEMORY_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "agent/monitor/connection.h"
#include "agent/monitor/target_memory.h"

namespace fleetprof::monitor {

// How to read through a GDB server.
enum class GdbMode : uint8_t {
  kNonStop,  // While the target runs, if the server offers that, as pyOCD does.
  kRunning,  // The server was set up not to halt the target, so just read.
  kHalt,     // Halt, read and resume, which is all that QEMU allows.
};

absl::StatusOr<std::unique_ptr<TargetMemory>> AttachThroughGdb(
    Connection connection, GdbMode mode, bool reset);

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_GDB_MEMORY_H_
