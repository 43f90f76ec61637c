#include "analysis/verify/verdict.h"

#include <algorithm>

#include "analysis/verify/logged.h"
#include "analysis/verify/verify.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {

OutputVerdict DeviceVerdict(const v1::Run& run) {
  OutputVerdict verdict;
  const auto add = [&verdict](const v1::Outcome& outcome) {
    if (verdict.check == v1::Outcome::CHECK_FAILED) return;
    if (outcome.check() == v1::Outcome::CHECK_PASSED)
      verdict = {outcome.check()};
    if (outcome.check() != v1::Outcome::CHECK_FAILED) return;
    verdict = {outcome.check(), "the device found its outputs wrong"};
    if (!outcome.reason().empty()) {
      verdict.reason += ": " + Shorten(outcome.reason(), 400);
    }
  };
  add(run.context().outcome());
  for (const v1::BlockContext& block : run.context().blocks())
    add(block.outcome());
  return verdict;
}

OutputVerdict JudgeOutputs(const LoadedRun& loaded,
                           const v1::VerifyRequest& request) {
  OutputVerdict device = DeviceVerdict(loaded.run);
  if (device.check == v1::Outcome::CHECK_FAILED) return device;
  OutputVerdict own;
  if (loaded.trace.values.empty()) {
    own.reason = "no outputs were logged";
  } else if (const auto answer = VerifyAgainstBundle(loaded, request);
             !answer.ok()) {
    own.reason = std::string(answer.status().message());
  } else if (answer->result() == v1::CHECK_RESULT_PASSED) {
    own.check = v1::Outcome::CHECK_PASSED;
  } else {
    own.reason = answer->summary();
    if (answer->result() == v1::CHECK_RESULT_FAILED) {
      own.check = v1::Outcome::CHECK_FAILED;
    }
  }
  const bool only_device_knows = own.check == v1::Outcome::CHECK_UNSPECIFIED &&
                                 device.check == v1::Outcome::CHECK_PASSED;
  return only_device_knows ? device : own;
}

absl::StatusOr<OutputVerdict> JudgeOutputs(const v1::Run& run,
                                           const RunLoader& load) {
  const bool has_bundle =
      std::any_of(run.artifacts().begin(), run.artifacts().end(),
                  [](const v1::Artifact& file) {
                    return file.kind() == v1::ARTIFACT_KIND_BUNDLE;
                  });
  if (!has_bundle || !MayHoldOutputs(run)) return DeviceVerdict(run);
  ASSIGN_OR_RETURN(const LoadedRun loaded, load(run.id()));
  return JudgeOutputs(loaded);
}

}  // namespace fleetprof
