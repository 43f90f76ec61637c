#ifndef FLEETPROF_SCHEMA_CALLS_FORMAT_H_
#define FLEETPROF_SCHEMA_CALLS_FORMAT_H_

#include "schema/format.h"

namespace fleetprof {

inline constexpr char kCallsFormatName[] = "iree-calls";

// A call recording. Each call is a block named for its function, with a span
// if its duration was recorded. The blocks are neither loads nor inferences:
// recorded calls may be sampled, are slowed by the capture around them and are
// often in a profile too, so fleet answers must not count them.
extern const Format kCallsFormat;

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_CALLS_FORMAT_H_
