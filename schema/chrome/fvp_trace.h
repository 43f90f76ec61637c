#ifndef FLEETPROF_SCHEMA_CHROME_FVP_TRACE_H_
#define FLEETPROF_SCHEMA_CHROME_FVP_TRACE_H_

#include "absl/status/statusor.h"
#include "schema/chrome/recording.h"
#include "schema/format.h"

// The PMU trace of Arm's Fixed Virtual Platform, whose times are NPU cycles.
namespace fleetprof::chrome {

bool IsFvpRecording(const Recording& recording);

// One block for each NPU job, with its operators if a Vela database is
// attached.
absl::StatusOr<Trace> BuildFvpTrace(const Recording& recording,
                                    const ReadOptions& options);

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_FVP_TRACE_H_
