#include <cstdint>
#include <utility>
#include <vector>

#include "schema/vela/attribution.h"
#include "schema/vela/database.h"

// Parses a database, and runs a job through the first of its streams.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  auto database =
      fleetprof::ParseVelaDatabase({reinterpret_cast<const char*>(data), size});
  if (!database.ok()) return 0;
  std::vector<fleetprof::StreamPosition> positions;
  for (const fleetprof::CommandGroup& group : database->streams.front()) {
    positions.push_back({10 * positions.size(), group.boundary});
  }
  fleetprof::TraceBuilder builder("fuzz", fleetprof::RawUnit::kCycles);
  fleetprof::OperatorAttribution attribution(*std::move(database),
                                             /*sample_cycles=*/0, &builder);
  attribution.AddJob({.positions = positions});
  attribution.Finish().IgnoreError();
  return 0;
}
