#ifndef FLEETPROF_SCHEMA_CALLS_COMPARE_H_
#define FLEETPROF_SCHEMA_CALLS_COMPARE_H_

#include <string>
#include <vector>

#include "fleetprof/v1/verify.pb.h"
#include "schema/calls/frame.h"
#include "schema/tensor/difference.h"

namespace fleetprof::calls {

struct Comparison {
  // One for each scalar and tensor, and for each place where the two sides are
  // not of one kind. Slots and buffers have no contents, and so no check.
  std::vector<v1::ValueCheck> checks;
  std::string mismatch;  // The first, in words. Empty if all match.
  bool skipped = false;  // A slot or a buffer was passed over.
};

// Compares the arguments or the results of two calls, which were read with
// their data. `prefix` is "arg" or "result".
Comparison CompareLists(const std::string& prefix,
                        const std::vector<Value>& expected,
                        const std::vector<Value>& actual,
                        const Tolerance& tolerance);

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_COMPARE_H_
