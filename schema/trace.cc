#include "schema/trace.h"

namespace fleetprof {

size_t EventCount(const Trace& trace) {
  size_t count =
      trace.durations.size() + trace.allocations.size() + trace.values.size();
  for (const Counter& counter : trace.counters) count += counter.samples.size();
  return count;
}

}  // namespace fleetprof
