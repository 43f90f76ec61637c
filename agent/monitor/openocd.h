#ifndef FLEETPROF_AGENT_MONITOR_OPENOCD_H_
#define FLEETPROF_AGENT_MONITOR_OPENOCD_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/monitor/connection.h"
#include "agent/monitor/target_memory.h"

// A target's memory through OpenOCD's Tcl port, which halts nothing.
namespace fleetprof::monitor {

// Uses an OpenOCD that is already running.
absl::StatusOr<std::unique_ptr<TargetMemory>> AttachThroughOpenOcd(
    Connection connection, bool reset);

struct OpenOcdOptions {
  std::string program = "openocd";
  // If empty: any Cortex-M behind a CMSIS-DAP probe, as on an MPS3 board.
  std::vector<std::string> configs;
};

// Starts an OpenOCD that listens on loopback only, and ends with the result.
absl::StatusOr<std::unique_ptr<TargetMemory>> StartOpenOcd(
    const OpenOcdOptions& options, bool reset);

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_OPENOCD_H_
