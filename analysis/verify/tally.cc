#include "analysis/verify/tally.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

const v1::ValueCheck* FirstMismatch(const v1::BlockCheck& block) {
  for (const v1::ValueCheck& value : block.values()) {
    if (!value.difference().matches()) return &value;
  }
  return nullptr;
}

std::string NameValue(const v1::ValueCheck& value) {
  std::string text = Shorten(value.name(), 120);
  if (value.has_instruction_id()) {
    text = absl::StrCat("instruction ", value.instruction_id(), ", ", text);
  }
  if (!value.module().empty()) absl::StrAppend(&text, " in ", value.module());
  if (!value.source().empty())
    absl::StrAppend(&text, " (", value.source(), ")");
  return text;
}

}  // namespace

absl::StatusOr<Tolerance> ToleranceOf(const v1::VerifyRequest& request) {
  Tolerance tolerance;
  if (request.has_rtol()) tolerance.relative = request.rtol();
  if (request.has_atol()) tolerance.absolute = request.atol();
  for (const double value : {tolerance.relative, tolerance.absolute}) {
    if (!std::isfinite(value) || value < 0) {
      return Invalid("rtol and atol must be 0 or more, not ", value);
    }
  }
  return tolerance;
}

void CheckOutput(size_t index, const TensorOrScalar& expected,
                 const TensorOrScalar& actual, const Tolerance& tolerance,
                 v1::BlockCheck* block) {
  v1::ValueCheck& value = *block->add_values();
  value.set_name(absl::StrCat("output ", index));
  *value.mutable_difference() = CompareValues(expected, actual, tolerance);
}

void JudgeValues(v1::BlockCheck* block) {
  if (const v1::ValueCheck* wrong = FirstMismatch(*block)) {
    block->set_result(v1::CHECK_RESULT_FAILED);
    block->set_reason(absl::StrCat(NameValue(*wrong), ": ",
                                   DescribeMismatch(wrong->difference())));
  } else {
    block->set_result(block->values().empty() ? v1::CHECK_RESULT_NOT_CHECKED
                                              : v1::CHECK_RESULT_PASSED);
  }
}

CheckTally::CheckTally(const Tolerance& tolerance, std::string noun,
                       size_t max_listed_bytes)
    : noun_(std::move(noun)), max_listed_bytes_(max_listed_bytes) {
  answer_.set_rtol(tolerance.relative);
  answer_.set_atol(tolerance.absolute);
}

std::string CheckTally::Where(const v1::BlockCheck& block) const {
  if (block.has_test_case())
    return absl::StrCat("test case ", block.test_case());
  if (noun_ == "inference") return absl::StrCat("block ", block.index());
  return absl::StrCat(noun_, " ", block.index(), " of ", block.method());
}

void CheckTally::Add(v1::BlockCheck block) {
  const bool failed = block.result() == v1::CHECK_RESULT_FAILED;
  if (failed && failed_++ == 0) {
    first_failure_ = absl::StrCat(Where(block), ", ", block.reason());
  }
  if (failed && !answer_.has_first_mismatch()) {
    if (const v1::ValueCheck* wrong = FirstMismatch(block)) {
      *answer_.mutable_first_mismatch() = *wrong;
    }
  }
  if (block.result() == v1::CHECK_RESULT_PASSED) ++passed_;
  if (block.result() == v1::CHECK_RESULT_NOT_CHECKED && unchecked_++ == 0) {
    first_gap_ = block.reason();
  }
  const size_t bytes = block.ByteSizeLong();
  if (listed_bytes_ + bytes >
      (failed ? max_listed_bytes_ : max_listed_bytes_ / 2)) {
    shortened_ = true;
    return;
  }
  listed_bytes_ += bytes;
  *answer_.add_blocks() = std::move(block);
}

void CheckTally::Warn(const std::string& warning) {
  const auto& known = answer_.warnings();
  if (std::find(known.begin(), known.end(), warning) == known.end()) {
    answer_.add_warnings(warning);
  }
}

v1::VerifyResponse CheckTally::Finish(absl::string_view reference) && {
  if (shortened_)
    Warn(absl::StrCat("every ", noun_, " counts, but only some are listed"));
  if (checked() == 0) {
    answer_.set_result(v1::CHECK_RESULT_NOT_CHECKED);
    answer_.set_summary(absl::StrCat(
        "nothing was compared: ",
        first_gap_.empty() ? "the run has no " + noun_ : first_gap_));
    return std::move(answer_);
  }
  if (unchecked_ > 0) {
    Warn(
        absl::StrCat(Counted(unchecked_, noun_), " not checked: ", first_gap_));
  }
  if (failed_ > 0) {
    answer_.set_result(v1::CHECK_RESULT_FAILED);
    answer_.set_summary(absl::StrCat(
        FormatCount(static_cast<double>(failed_)), " of ",
        Counted(checked(), noun_), failed_ == 1 ? " differs" : " differ",
        " from ", reference, ", first at ", first_failure_));
  } else {
    answer_.set_result(v1::CHECK_RESULT_PASSED);
    answer_.set_summary(absl::StrCat(Counted(passed_, noun_),
                                     passed_ == 1 ? " matches " : " match ",
                                     reference));
  }
  return std::move(answer_);
}

}  // namespace fleetprof
