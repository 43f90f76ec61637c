#include "agent/runner/measurement.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <utility>

#include "agent/runner/calls.h"
#include "base/status.h"
#include "base/text.h"
#include "fleetprof/turns.h"

namespace fleetprof::runner {
namespace {

constexpr size_t kMaxReasonCharacters = 400;

std::string Reason(absl::string_view text) {
  return Shorten(ToValidUtf8(text), kMaxReasonCharacters);
}

v1::Outcome OutcomeOf(const absl::Status& status) {
  v1::Outcome outcome;
  outcome.set_result(status.ok() ? v1::Outcome::RESULT_OK
                                 : v1::Outcome::RESULT_FAILED);
  outcome.set_reason(Reason(status.message()));
  return outcome;
}

// Empty if the two match.
std::string FirstMismatch(const std::vector<TensorOrScalar>& expected,
                          const std::vector<TensorOrScalar>& actual,
                          const Tolerance& tolerance) {
  if (expected.size() != actual.size()) {
    return absl::StrCat(Counted(actual.size(), "output"),
                        " where the bundle has ", expected.size());
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    const v1::Difference difference =
        CompareValues(expected[i], actual[i], tolerance);
    if (!difference.matches()) {
      return absl::StrCat("output ", i, ": ", DescribeMismatch(difference));
    }
  }
  return "";
}

CaseReport::Verdict VerdictOf(const v1::Outcome& outcome) {
  if (outcome.result() == v1::Outcome::RESULT_FAILED) {
    return CaseReport::VERDICT_ERROR;
  }
  if (outcome.check() == v1::Outcome::CHECK_UNSPECIFIED) {
    return CaseReport::VERDICT_NOT_CHECKED;
  }
  return outcome.check() == v1::Outcome::CHECK_PASSED
             ? CaseReport::VERDICT_PASSED
             : CaseReport::VERDICT_FAILED;
}

// Keeps the first of the worst outcomes.
void Note(const v1::Outcome& outcome, CaseReport& report) {
  const CaseReport::Verdict verdict = VerdictOf(outcome);
  if (verdict <= report.verdict()) return;
  const bool changed = report.verdict() == CaseReport::VERDICT_PASSED &&
                       verdict == CaseReport::VERDICT_FAILED;
  report.set_verdict(verdict);
  report.set_reason(
      outcome.reason() +
      (changed ? " (the first inference matched; does the method keep state?)"
               : ""));
}

void SummarizeTimes(std::vector<double> times, CaseReport& report) {
  if (times.empty()) return;
  std::sort(times.begin(), times.end());
  report.set_count(times.size());
  report.set_min(times.front());
  report.set_p50((times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2);
  report.set_max(times.back());
}

std::optional<int32_t> TestCaseOf(const CaseReport& report) {
  if (!report.has_test_case()) return std::nullopt;
  return report.test_case();
}

}  // namespace

Measurement::Measurement(MeasurementOptions options, Engine& engine,
                         RunBuilder& runs)
    : options_(std::move(options)), engine_(engine), runs_(runs) {}

absl::Status Measurement::Measure(const MethodPlan& plan, Report* report) {
  const std::string name = ToValidUtf8(plan.method);
  engine_.SetTracingLevel(options_.level);
  RETURN_IF_ERROR(runs_.Begin(name, std::nullopt));
  const auto method = engine_.Load(plan.method);
  const v1::Outcome load = OutcomeOf(About("loading", method.status()));
  RETURN_IF_ERROR(runs_.EndLoad(
      load, method.ok() ? (*method)->Backends() : std::vector<std::string>()));

  for (size_t i = 0; i < std::max<size_t>(plan.cases.size(), 1); ++i) {
    CaseReport& line = *report->add_cases();
    line.set_method(name);
    if (!plan.cases.empty()) line.set_test_case(plan.cases[i].index);
    if (!method.ok()) {
      Note(load, line);
    } else if (plan.cases.empty()) {
      RETURN_IF_ERROR(MeasureOnOnes(**method, line));
    } else {
      RETURN_IF_ERROR(MeasureCase(**method, *plan.cases[i].test,
                                  i == 0 ? options_.warmup : 0,
                                  i + 1 == plan.cases.size(), line));
    }
  }
  return absl::OkStatus();
}

absl::Status Measurement::MeasureOnOnes(LoadedMethod& method,
                                        CaseReport& report) {
  std::deque<std::string> storage;
  const auto specs = method.DescribeInputs();
  const auto ones = specs.ok() ? MakeOnes(*specs, &storage) : specs.status();
  if (ones.ok()) {
    return MeasureCase(method, {.inputs = *ones}, options_.warmup, true,
                       report);
  }
  const v1::Outcome outcome = OutcomeOf(ones.status());
  Note(outcome, report);
  RETURN_IF_ERROR(runs_.Begin(report.method(), std::nullopt));
  return runs_.EndInference(outcome, 0);
}

absl::Status Measurement::MeasureCase(LoadedMethod& method,
                                      const TestCase& test, int64_t warmup,
                                      bool last, CaseReport& report) {
  std::vector<double> times;
  Turns turns(options_.repeat);
  for (int64_t i = 0;
       i < warmup || (last ? turns.Next() : i < warmup + options_.repeat);
       ++i) {
    engine_.SetTracingLevel(
        i == 0 ? options_.level
               : std::min(options_.level, v1::TRACING_LEVEL_OPERATORS));
    RETURN_IF_ERROR(runs_.Begin(report.method(), TestCaseOf(report)));
    const Inference inference = Infer(method, report.method(), test);
    const v1::Outcome outcome = Judge(inference, test);
    RETURN_IF_ERROR(runs_.EndInference(outcome, inference.nanoseconds));
    Note(outcome, report);
    if (!inference.outputs.ok()) break;
    if (i >= warmup)
      times.push_back(static_cast<double>(inference.nanoseconds));
    if (i == 0 && options_.on_outputs) {
      options_.on_outputs(report, *inference.outputs);
    }
  }
  SummarizeTimes(std::move(times), report);
  return absl::OkStatus();
}

// The inputs are set every time, since a method may reuse their memory.
Measurement::Inference Measurement::Infer(LoadedMethod& method,
                                          const std::string& name,
                                          const TestCase& test) {
  PendingCall call =
      options_.calls.BeginCall(options_.module_name + "." + name);
  absl::Status status = method.SetInputs(test.inputs);
  if (call) call.SetArguments(ToCallValues(test.inputs));

  const auto start = std::chrono::steady_clock::now();
  if (status.ok()) status = method.Execute();
  const std::chrono::nanoseconds elapsed =
      std::chrono::steady_clock::now() - start;

  Inference inference = {status.ok() ? method.Outputs() : status,
                         static_cast<uint64_t>(elapsed.count())};
  if (!inference.outputs.ok()) {
    call.Fail(std::string(inference.outputs.status().message()));
  } else if (call) {
    call.Finish(ToCallValues(*inference.outputs));
  }
  return inference;
}

v1::Outcome Measurement::Judge(const Inference& inference,
                               const TestCase& test) const {
  v1::Outcome outcome = OutcomeOf(inference.outputs.status());
  if (inference.outputs.ok() && options_.verify &&
      !test.expected_outputs.empty()) {
    outcome.set_reason(Reason(FirstMismatch(
        test.expected_outputs, *inference.outputs, options_.tolerance)));
    outcome.set_check(outcome.reason().empty() ? v1::Outcome::CHECK_PASSED
                                               : v1::Outcome::CHECK_FAILED);
  }
  return outcome;
}

}  // namespace fleetprof::runner
