#ifndef FLEETPROF_ANALYSIS_VERIFY_VERDICT_H_
#define FLEETPROF_ANALYSIS_VERIFY_VERDICT_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "fleetprof/v1/verify.pb.h"

// Whether a run computed wrong outputs, for answers that are about something
// else. The default tolerances apply.

namespace fleetprof {

struct OutputVerdict {
  v1::Outcome::Check check = v1::Outcome::CHECK_UNSPECIFIED;
  std::string reason;  // Why it failed or was not checked.
};

// Gives a run in full, as LoadStoredRun does.
using RunLoader =
    std::function<absl::StatusOr<LoadedRun>(const std::string& id)>;

// What the device said in the run's context: failed if any block did.
OutputVerdict DeviceVerdict(const v1::Run& run);

// Failed if the device says so or the logged outputs differ from those in the
// run's bundle; else passed if either check passed.
// `request` may give the method, the test case and other tolerances.
OutputVerdict JudgeOutputs(
    const LoadedRun& loaded,
    const v1::VerifyRequest& request = v1::VerifyRequest::default_instance());

// The same for a run in a scan. It is loaded only if it has a bundle and may
// hold tensors, so other runs cost next to nothing.
absl::StatusOr<OutputVerdict> JudgeOutputs(const v1::Run& run,
                                           const RunLoader& load);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_VERIFY_VERDICT_H_
