#include <cstddef>
#include <cstdint>
#include <string>

#include "schema/etrecord/etrecord.h"
#include "schema/etrecord/graph.h"

// A zip's checksums stop most changes, so the input is also tried as a graph.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  fleetprof::ReadEtRecord(bytes).IgnoreError();
  fleetprof::ReadGraph(bytes).IgnoreError();
  return 0;
}
