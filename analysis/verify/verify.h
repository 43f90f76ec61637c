#ifndef FLEETPROF_ANALYSIS_VERIFY_VERIFY_H_
#define FLEETPROF_ANALYSIS_VERIFY_VERIFY_H_

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "fleetprof/v1/verify.pb.h"

// Checks of one run's logged values. `request` gives the method, the test case
// and the tolerances. What the user must supply first (a bundle, a debug buffer
// of full length, a test case) is INVALID_ARGUMENT, and is never guessed.
namespace fleetprof {

// Compares the logged outputs with those that the run's bundle expects.
absl::StatusOr<v1::VerifyResponse> VerifyAgainstBundle(
    const LoadedRun& loaded, const v1::VerifyRequest& request);

// Compares all logged values with those of `reference`, instruction by
// instruction, or the results in two recordings call by call.
absl::StatusOr<v1::VerifyResponse> VerifyAgainstRun(
    const LoadedRun& loaded, const LoadedRun& reference,
    const v1::VerifyRequest& request);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_VERIFY_VERIFY_H_
