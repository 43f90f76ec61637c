// Converts the buffer of ExecuTorch's PROFILING_ENABLED profiler to an ETDump.
//
//   const prof_result_t raw = ...;  // From EXECUTORCH_DUMP_PROFILE_RESULTS.
//   const auto status = AddRawProfile({raw.prof_data, raw.num_bytes}, tracer);
//   if (status == RawProfileStatus::kOk) Send(tracer.Finalize());

#ifndef FLEETPROF_TRACER_RAW_PROFILE_H_
#define FLEETPROF_TRACER_RAW_PROFILE_H_

#include <cstdint>

#include "fleetprof/tracer.h"

namespace fleetprof::tracer {

enum class RawProfileStatus : uint8_t {
  kOk,
  kTruncated,       // Empty, or it ends inside a block.
  kUnknownVersion,  // Not version 1, or not a profiler buffer at all.
  kBadCount,        // A block holds more entries than it has room for.
};

// Records each block of `buffer`, which needs no alignment. Spans that never
// ended are counted as dropped. On any other status than kOk, nothing was
// recorded.
[[nodiscard]] RawProfileStatus AddRawProfile(ByteView buffer, Tracer& tracer);

}  // namespace fleetprof::tracer

#endif  // FLEETPROF_TRACER_RAW_PROFILE_H_
