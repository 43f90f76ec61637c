#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analysis/calls/calls.h"
#include "analysis/verify/logged.h"
#include "analysis/verify/tally.h"
#include "analysis/verify/verify.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/program/bundle.h"

namespace fleetprof {
namespace {

// INVALID_ARGUMENT if the inference's method or test case is not known.
absl::Status CheckKnown(const LoggedInference& inference) {
  if (inference.method.empty()) {
    return Invalid("the run does not say which method ran; give --method");
  }
  if (inference.test_case < 0) {
    return Invalid(
        "the run does not say which test case was its input; give --test-case");
  }
  return absl::OkStatus();
}

void CompareOutputs(const LoggedInference& inference,
                    const std::vector<TensorOrScalar>& expected,
                    const Tolerance& tolerance, bool may_have_lost_some,
                    v1::BlockCheck* check) {
  if (expected.empty()) {
    check->set_reason("the bundle has no expected outputs for the test case");
    return;
  }
  if (expected.size() != inference.outputs.size()) {
    check->set_reason(absl::StrCat(
        "the run has ", Counted(inference.outputs.size(), "output"),
        " and the bundle ", expected.size(),
        may_have_lost_some ? "; the device dropped events" : ""));
    if (!may_have_lost_some) check->set_result(v1::CHECK_RESULT_FAILED);
    return;
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    CheckOutput(i, expected[i], inference.outputs[i].value, tolerance, check);
  }
  JudgeValues(check);
}

bool IsBlank(absl::string_view data) {
  return !data.empty() &&
         data.find_first_not_of('\0') == absl::string_view::npos;
}

}  // namespace

absl::StatusOr<v1::VerifyResponse> VerifyAgainstBundle(
    const LoadedRun& loaded, const v1::VerifyRequest& request) {
  if (RequireRecording(loaded.run).ok()) {
    return Invalid(
        "a call recording is compared with another; name it with --against");
  }
  ASSIGN_OR_RETURN(const Tolerance tolerance, ToleranceOf(request));
  const Attachment* file =
      FindAttachment(loaded.attachments, v1::ARTIFACT_KIND_BUNDLE);
  if (file == nullptr) {
    return Invalid(
        "there is nothing to compare with; attach a bundle (.bpte), or name "
        "another run with --against");
  }
  const std::string name =
      file->artifact.name().empty() ? "the bundle" : file->artifact.name();
  RETURN_IF_ERROR(CheckFit(loaded.run, *loaded.index, {*file}));
  ASSIGN_OR_RETURN(const Bundle bundle,
                   About(name, ReadBundle(file->content.view())));
  if (!request.method().empty()) {
    RETURN_IF_ERROR(bundle.FindSuite(request.method()).status());
  }
  ASSIGN_OR_RETURN(const LoggedRun run,
                   ReadLogged(loaded, Logged::kOutputs, request));

  CheckTally tally(tolerance, "inference");
  for (const std::string& warning : run.warnings) tally.Warn(warning);
  // It is an error only if it leaves nothing to check.
  absl::Status first_unknown;
  for (const LoggedInference& inference : run.inferences) {
    v1::BlockCheck check = inference.NewCheck();
    absl::StatusOr<const TestCase*> test_case =
        bundle.FindCase(inference.method, inference.test_case);
    if (absl::Status known = CheckKnown(inference); !known.ok())
      test_case = known;
    if (inference.outputs.empty()) {
      check.set_reason(WhyNoOutputs(inference));
    } else if (!test_case.ok()) {
      first_unknown.Update(test_case.status());
      check.set_reason(std::string(test_case.status().message()));
    } else {
      CompareOutputs(inference, (*test_case)->expected_outputs, tolerance,
                     loaded.run.context().dropped_events() > 0, &check);
    }
    tally.Add(std::move(check));
  }
  if (tally.checked() == 0) RETURN_IF_ERROR(first_unknown);
  v1::VerifyResponse answer = std::move(tally).Finish(name);
  if (answer.result() == v1::CHECK_RESULT_FAILED &&
      IsBlank(run.buffer.view())) {
    answer.add_warnings(
        "the debug buffer holds only zeros: either the model computed nothing "
        "else, or the runner saved the buffer without filling it");
  }
  return answer;
}

}  // namespace fleetprof
