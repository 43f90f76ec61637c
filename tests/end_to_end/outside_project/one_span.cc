// Prints a dump of one inference, which takes 5 ticks.

#include <array>
#include <cstdint>
#include <cstdio>

#include "fleetprof/tracer.h"

int main() {
  std::array<uint8_t, 4096> memory{};
  fleetprof::tracer::Tracer tracer(memory.data(), memory.size(),
                                   []() -> uint64_t { return 0; });
  tracer.BeginBlock("Execute");
  tracer.AddSpan("Method::execute", {}, 2, 7);
  const fleetprof::tracer::Dump dump = tracer.Finalize();
  return std::fwrite(dump.data, 1, dump.size, stdout) == dump.size ? 0 : 1;
}
