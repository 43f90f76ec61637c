#include "analysis/calls/verify_calls.h"

#include <optional>
#include <string>
#include <utility>

#include "schema/calls/compare.h"
#include "schema/calls/reader.h"

namespace fleetprof {
namespace {

using calls::Frame;

// What is listed of the calls that failed, and again of the others. Both
// fit the 4 MiB that a gRPC client takes by default.
constexpr size_t kMaxListedBytes = 3 * kMiB / 2;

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
  explicit CallChecker(const Tolerance& tolerance) : tolerance_(tolerance) {}

  void Add(const Side& actual, const Side& expected) {
    v1::BlockCheck check;
    const Side& present = actual.call ? actual : expected;
    check.set_index(present.index);
    if (present.call) check.set_method(present.call->name);
    if (actual.call && expected.call) {
      CheckPair(*actual.call, *expected.call, &check);
    } else {
      const bool cut = (actual.call ? expected : actual).reader.cut();
      Conclude(cut ? v1::CHECK_RESULT_NOT_CHECKED : v1::CHECK_RESULT_FAILED,
               absl::StrCat(actual.call ? "the other" : "this", " recording ",
                            cut ? "is cut" : "ends", " before this call"),
               &check);
    }
    Count(std::move(check));
  }

  v1::VerifyResponse Finish() && {
    answer_.set_rtol(tolerance_.relative);
    answer_.set_atol(tolerance_.absolute);
    const uint64_t compared = passed_ + failed_;
    std::string summary = "No call has results in both recordings";
    answer_.set_result(v1::CHECK_RESULT_NOT_CHECKED);
    if (failed_ > 0) {
      answer_.set_result(v1::CHECK_RESULT_FAILED);
      summary = absl::StrCat(failed_, " of ", Counted(compared, "call"),
                             failed_ == 1 ? " differs: " : " differ, first ",
                             first_failure_);
    } else if (passed_ > 0) {
      answer_.set_result(v1::CHECK_RESULT_PASSED);
      summary =
          absl::StrCat("The results of ", Counted(passed_, "call"), " match");
    }
    answer_.set_summary(summary + ".");
    Warn(unchecked_, "could not be checked");
    Warn(other_arguments_, "had other arguments in the two recordings");
    Warn(unlisted_, "were left out of the list, which is full");
    return std::move(answer_);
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
      if (!value.difference().matches() && !answer_.has_first_mismatch()) {
        *answer_.mutable_first_mismatch() = value;
      }
      *check->add_values() = std::move(value);
    }
  }

  void Count(v1::BlockCheck check) {
    const bool failed = check.result() == v1::CHECK_RESULT_FAILED;
    passed_ += check.result() == v1::CHECK_RESULT_PASSED ? 1 : 0;
    unchecked_ += check.result() == v1::CHECK_RESULT_NOT_CHECKED ? 1 : 0;
    if (failed && failed_++ == 0) {
      first_failure_ = absl::StrCat("call ", check.index(), " (",
                                    check.method(), "), ", check.reason());
    }
    size_t& listed = failed ? listed_failures_ : listed_others_;
    if (listed >= kMaxListedBytes) {
      ++unlisted_;
      return;
    }
    listed += check.ByteSizeLong();
    *answer_.add_blocks() = std::move(check);
  }

  void Warn(uint64_t count, absl::string_view what) {
    if (count == 0) return;
    answer_.add_warnings(absl::StrCat(Counted(count, "call"), " ", what));
  }

  const Tolerance tolerance_;
  v1::VerifyResponse answer_;
  std::string first_failure_;
  uint64_t passed_ = 0;
  uint64_t failed_ = 0;
  uint64_t unchecked_ = 0;
  uint64_t other_arguments_ = 0;
  uint64_t unlisted_ = 0;
  size_t listed_failures_ = 0;
  size_t listed_others_ = 0;
};

}  // namespace

absl::StatusOr<v1::VerifyResponse> VerifyCalls(const Bytes& actual,
                                               const Bytes& expected,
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
  v1::VerifyResponse answer = std::move(checker).Finish();
  for (const std::string& warning : ours.reader.warnings()) {
    answer.add_warnings(warning);
  }
  for (const std::string& warning : theirs.reader.warnings()) {
    answer.add_warnings("in the other recording, " + warning);
  }
  return answer;
}

}  // namespace fleetprof
