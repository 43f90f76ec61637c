#ifndef FLEETPROF_SCHEMA_CHROME_RUNTIME_TRACE_H_
#define FLEETPROF_SCHEMA_CHROME_RUNTIME_TRACE_H_

#include "absl/status/statusor.h"
#include "schema/chrome/recording.h"
#include "schema/format.h"

namespace fleetprof::chrome {

// The trace of a recording in microseconds: a block for each load and
// inference, and a last one for whatever lies outside them.
absl::StatusOr<Trace> BuildRuntimeTrace(Recording recording,
                                        const ReadOptions& options);

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_RUNTIME_TRACE_H_
