#ifndef FLEETPROF_ANALYSIS_CALLS_CALLS_H_
#define FLEETPROF_ANALYSIS_CALLS_CALLS_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "analysis/alive.h"
#include "base/bytes.h"
#include "fleetprof/v1/calls.pb.h"
#include "fleetprof/v1/run.pb.h"

// Looking into a call recording.
namespace fleetprof {

// INVALID_ARGUMENT unless the run is a call recording.
absl::Status RequireRecording(const v1::Run& run);

struct CallPaging {
  // An answer takes no more calls once it is this large.
  size_t max_bytes = SIZE_MAX;
  // Asked between frames; a failure ends the work.
  AliveCheck alive = absl::OkStatus;
};

// `request.id` is not used.
absl::StatusOr<v1::ListCallsResponse> ListCalls(
    const v1::Run& run, const Bytes& payload,
    const v1::ListCallsRequest& request, const CallPaging& paging = {});

struct NpyFile {
  std::string bytes;
  std::string type;  // Of the value, as "tensor<1x8xf32>".
  std::string note;  // Set if NumPy lacks the element type.
};

// The value at `place`, such as "result0", of the call with that index.
absl::StatusOr<NpyFile> CallValueAsNpy(const Bytes& payload, uint64_t call,
                                       const std::string& place);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_CALLS_CALLS_H_
