#include <cstdint>
#include <string>

#include "tests/fuzz/support/run.h"

// The samples lead it to each benchmark tool's reader.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetprof::fuzz::Ingest(
      {.payload = fleetprof::Bytes(std::string(data, data + size))});
  return 0;
}
