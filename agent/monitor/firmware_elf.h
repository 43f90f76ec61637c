#ifndef FLEETPROF_AGENT_MONITOR_FIRMWARE_ELF_H_
#define FLEETPROF_AGENT_MONITOR_FIRMWARE_ELF_H_

#include <string>

#include "absl/status/statusor.h"
#include "agent/monitor/ring_reader.h"

namespace fleetprof::monitor {

// Finds the symbol EventRecorderInfo, and its bytes, in a firmware's ELF file.
absl::StatusOr<RecorderLocation> FindRecorder(const std::string& elf_path);

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_FIRMWARE_ELF_H_
