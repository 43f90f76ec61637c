// Reads a dump with the server's reader, as lines of text that tests can
// compare.

#ifndef FLEETPROF_TESTS_AGENT_TRACER_READ_BACK_H_
#define FLEETPROF_TESTS_AGENT_TRACER_READ_BACK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "fleetprof/tracer.h"
#include "schema/trace.h"

namespace fleetprof::testing {

struct Contents {
  std::vector<std::string> blocks;       // "Execute case 2"
  std::vector<std::string> spans;        // "0: name @0.3 10-20 metadata"
  std::vector<std::string> allocations;  // "0: arena 64"
  std::vector<std::string> values;       // "0: name @0.3 output int 7"
};

// The test fails if the reader refuses the dump.
Trace Decode(const tracer::Dump& dump);
Contents ReadBack(const tracer::Dump& dump);

// The start of a line of Contents. A delegate's name gets a `$` and its index a
// `#`.
std::string EventText(size_t block, const std::string& name,
                      tracer::Location location);
// "type 6 [2,3] [3,1] BYTES"
std::string TensorText(int type, const std::vector<int64_t>& sizes,
                       const std::vector<int64_t>& strides,
                       const std::string& bytes);

// A clock that moves one tick with each reading.
uint64_t CountingClock();
void SetCountingClock(uint64_t next_reading);

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_AGENT_TRACER_READ_BACK_H_
