#ifndef FLEETPROF_AGENT_MONITOR_MAPPED_MEMORY_H_
#define FLEETPROF_AGENT_MONITOR_MAPPED_MEMORY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agent/monitor/target_memory.h"

namespace fleetprof::monitor {

// Where a range of the target's addresses appears on the host.
struct MemoryRegion {
  uint64_t host = 0;  // A physical address, or an offset in a file.
  uint64_t device = 0;
  uint64_t size = 0;
};

// Hexadecimal, with or without "0x".
absl::StatusOr<uint64_t> ParseHex(absl::string_view text);

// {"memoryMap": [{"host": "0x84000000", "device": "0x60000000", "size": ...}]}
absl::StatusOr<std::vector<MemoryRegion>> ParseMemoryMap(
    absl::string_view json);

// Maps /dev/mem, or a file that holds a target's memory, read-only.
absl::StatusOr<std::unique_ptr<TargetMemory>> MapMemory(
    const std::string& path, std::vector<MemoryRegion> regions);

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_MAPPED_MEMORY_H_
