#include "analysis/verify/against_calls.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analysis/verify/tally.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/calls/compare.h"
#include "schema/calls/reader.h"

namespace fleetprof {
namespace {

using calls::Frame;

// It fits the 4 MiB that a gRPC client takes by default.
constexpr size_t kMaxListedBytes = 3 * kMiB;

// The calls of one recording that are to be compared.
struct Side {
  absl::Status Advance(const std::string& function) {
    do {
      ASSIGN_OR_RETURN(call, reader.NextCall(calls::Data::kKeep));
      ++index;
    } while (call && !calls::IsCallOf(*call, function));
    return absl::OkStatus();
  }

  calls::RecordingReader reader;
  std::optional<Frame> call;
  int64_t index = -1;
};

void Conclude(v1::CheckResult result, const std::string& reason,
              v1::BlockCheck* check) {
  check->set_result(result);
  check->set_reason(reason);
}

// A module is often named for its file, which differs between builds.
absl::string_view WithoutModule(absl::string_view function) {
  return function.substr(function.rfind('.') + 1);
}

// For two calls of which at least one has no results.
void CheckOutcomes(const Frame& actual, const Frame& expected,
                   v1::BlockCheck* check) {
  if (!actual.results && !expected.results) {
    Conclude(v1::CHECK_RESULT_NOT_CHECKED, "neither call has results", check);
    return;
  }
  const std::string& error = actual.results ? expected.error : actual.error;
  Conclude(v1::CHECK_RESULT_FAILED,
           absl::StrCat(actual.results
                            ? "it has results, and the other call has none"
                            : "it has no results, and the other call has",
                        error.empty() ? "" : "; the error was: ", error),
           check);
}

class CallChecker {
 public:
  explicit CallChecker(const Tolerance& tolerance)
      : tolerance_(tolerance), tally_(tolerance, "call", kMaxListedBytes) {}

  void Add(const Side& actual, const Side& expected) {
    v1::BlockCheck check;
    const Side& present = actual.call ? actual : expected;
    check.set_index(present.index);
    check.set_method(present.call->name);
    if (actual.call && expected.call) {
      CheckPair(*actual.call, *expected.call, &check);
    } else {
      const bool cut = (actual.call ? expected : actual).reader.cut();
      Conclude(cut ? v1::CHECK_RESULT_NOT_CHECKED : v1::CHECK_RESULT_FAILED,
               absl::StrCat(actual.call ? "the other" : "this", " recording ",
                            cut ? "is cut" : "ends", " before this call"),
               &check);
    }
    tally_.Add(std::move(check));
  }

  v1::VerifyResponse Finish(absl::string_view reference) && {
    if (other_arguments_ > 0) {
      tally_.Warn(Counted(other_arguments_, "call") +
                  " had other arguments in the two recordings");
    }
    return std::move(tally_).Finish(reference);
  }

 private:
  void CheckPair(const Frame& actual, const Frame& expected,
                 v1::BlockCheck* check) {
    if (WithoutModule(actual.name) != WithoutModule(expected.name)) {
      Conclude(v1::CHECK_RESULT_FAILED,
               "the other recording calls " + expected.name + " here", check);
      return;
    }
    if (!actual.results || !expected.results) {
      CheckOutcomes(actual, expected, check);
      return;
    }
    std::string cause;
    if (actual.arguments && expected.arguments) {
      cause = calls::CompareLists("arg", *expected.arguments, *actual.arguments,
                                  tolerance_)
                  .mismatch;
      other_arguments_ += cause.empty() ? 0 : 1;
    }
    calls::Comparison results = calls::CompareLists(
        "result", *expected.results, *actual.results, tolerance_);
    if (!results.mismatch.empty()) {
      Conclude(
          v1::CHECK_RESULT_FAILED,
          absl::StrCat(results.mismatch,
                       cause.empty() ? "" : "; its arguments differ too, at ",
                       cause),
          check);
    } else if (results.skipped && results.checks.empty()) {
      Conclude(v1::CHECK_RESULT_NOT_CHECKED,
               "its results were stored and not recorded", check);
    } else {
      check->set_result(v1::CHECK_RESULT_PASSED);
    }
    for (v1::ValueCheck& value : results.checks) {
      *check->add_values() = std::move(value);
    }
  }

  const Tolerance tolerance_;
  CheckTally tally_;
  uint64_t other_arguments_ = 0;
};

}  // namespace

absl::StatusOr<v1::VerifyResponse> VerifyCalls(const Bytes& actual,
                                               const Bytes& expected,
                                               absl::string_view expected_name,
                                               const std::string& function,
                                               const Tolerance& tolerance) {
  Side ours = {calls::RecordingReader(actual)};
  Side theirs = {calls::RecordingReader(expected)};
  CallChecker checker(tolerance);
  while (true) {
    RETURN_IF_ERROR(ours.Advance(function));
    RETURN_IF_ERROR(theirs.Advance(function));
    if (!ours.call && !theirs.call) break;
    checker.Add(ours, theirs);
  }
  v1::VerifyResponse answer = std::move(checker).Finish(expected_name);
  for (const std::string& warning : ours.reader.warnings()) {
    answer.add_warnings(warning);
  }
  for (const std::string& warning : theirs.reader.warnings()) {
    answer.add_warnings("in the other recording, " + warning);
  }
  return answer;
}

}  // namespace fleetprof
