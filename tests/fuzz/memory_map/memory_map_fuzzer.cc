#include <cstdint>

#include "agent/monitor/mapped_memory.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetprof::monitor::ParseMemoryMap(
      {reinterpret_cast<const char*>(data), size})
      .IgnoreError();
  return 0;
}
