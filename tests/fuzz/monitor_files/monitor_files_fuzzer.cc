// The files that say where a board's Event Recorder is: a memory map and the
// firmware's ELF.

#include <cstdint>

#include "agent/monitor/firmware_elf.h"
#include "agent/monitor/mapped_memory.h"
#include "tests/fuzz/support/input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view bytes(reinterpret_cast<const char*>(data), size);
  fleetprof::monitor::ParseMemoryMap(bytes).IgnoreError();
  fleetprof::monitor::FindRecorder(fleetprof::fuzz::InputFile(bytes).path())
      .IgnoreError();
  return 0;
}
