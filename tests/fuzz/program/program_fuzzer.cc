#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "schema/program/bundle.h"
#include "schema/program/program.h"

// Programs and bundles. What is read must survive being made an extract.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  absl::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (const auto bundle = fleetprof::ReadBundle(bytes); bundle.ok()) {
    bytes = bundle->program;
  }
  const auto program = fleetprof::ReadProgram(bytes);
  if (program.ok() &&
      !fleetprof::ReadProgram(fleetprof::WriteProgramExtract(*program)).ok()) {
    std::abort();
  }
  return 0;
}
