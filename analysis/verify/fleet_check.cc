#include "analysis/verify/fleet_check.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analysis/verify/logged.h"
#include "analysis/verify/tally.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxFleetRows = 20'000;
// Each keeps a debug buffer open, and each new run is compared with them.
constexpr size_t kMaxAnswers = 4096;
constexpr size_t kMaxAnswersToAnInput = 64;

// Of the runs in one row.
constexpr std::array kWorstFirst = {
    v1::CHECK_RESULT_FAILED, v1::CHECK_RESULT_DISAGREED,
    v1::CHECK_RESULT_PASSED, v1::CHECK_RESULT_NOT_CHECKED};

size_t RankOf(v1::CheckResult result) {
  return std::find(kWorstFirst.begin(), kWorstFirst.end(), result) -
         kWorstFirst.begin();
}

void Record(v1::CheckResult result, const std::string& run,
            const std::string& reason, v1::DeviceCheck* row) {
  if (result == v1::CHECK_RESULT_PASSED) {
    row->set_passed_count(row->passed_count() + 1);
  } else if (result == v1::CHECK_RESULT_FAILED) {
    row->set_failed_count(row->failed_count() + 1);
  } else if (result == v1::CHECK_RESULT_DISAGREED) {
    row->set_disagreed_count(row->disagreed_count() + 1);
  } else {
    row->set_not_checked_count(row->not_checked_count() + 1);
  }
  if (RankOf(result) >= RankOf(row->result())) return;
  row->set_result(result);
  row->set_example_run_id(run);
  row->set_reason(Shorten(reason, 500));
}

v1::CheckResult ResultOf(const OutputVerdict& verdict) {
  if (verdict.check == v1::Outcome::CHECK_FAILED)
    return v1::CHECK_RESULT_FAILED;
  return verdict.check == v1::Outcome::CHECK_PASSED
             ? v1::CHECK_RESULT_PASSED
             : v1::CHECK_RESULT_NOT_CHECKED;
}

// A local file has no id.
const std::string& IdOf(const v1::Run& run) {
  return run.id().empty() ? run.source_name() : run.id();
}

std::string SumUp(const v1::VerifyResponse& answer) {
  std::array<uint64_t, kWorstFirst.size()> runs = {};
  for (const v1::DeviceCheck& row : answer.devices()) {
    runs[0] += row.failed_count();
    runs[1] += row.disagreed_count();
    runs[2] += row.passed_count();
    runs[3] += row.not_checked_count();
  }
  constexpr std::array kVerbs = {" failed", " disagreed with the others",
                                 " passed", " could not be checked"};
  std::vector<std::string> parts;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (runs[i] > 0) parts.push_back(Counted(runs[i], "run") + kVerbs[i]);
  }
  return parts.empty() ? "there is no run to check"
                       : absl::StrJoin(parts, ", ");
}

}  // namespace

absl::StatusOr<FleetCheck> FleetCheck::Create(
    const v1::VerifyRequest& request) {
  ASSIGN_OR_RETURN(const Tolerance tolerance, ToleranceOf(request));
  return FleetCheck(request, tolerance);
}

absl::StatusOr<v1::DeviceCheck*> FleetCheck::RowOf(const v1::Run& run) {
  const Labels& labels = run.labels();
  const auto [entry, added] = rows_.try_emplace(
      Unit(Label(labels, "model"), Label(labels, "build"),
           Label(labels, "device_type"), Label(labels, "device")));
  if (rows_.size() > kMaxFleetRows) {
    return Invalid("the selection has more than ", FormatCount(kMaxFleetRows),
                   " pairs of a device and a build; narrow it");
  }
  v1::DeviceCheck& row = entry->second;
  if (added) {
    std::tie(*row.mutable_model(), *row.mutable_build(),
             *row.mutable_device_type(), *row.mutable_device()) = entry->first;
  }
  return &row;
}

absl::Status FleetCheck::Add(const v1::Run& run, const RunLoader& load) {
  OutputVerdict verdict = DeviceVerdict(run);
  if (MayHoldOutputs(run) && verdict.check != v1::Outcome::CHECK_FAILED) {
    const absl::StatusOr<LoadedRun> loaded = load(run.id());
    if (loaded.ok()) return Add(*loaded);
    // One run that cannot be read, or was deleted meanwhile, hides no other.
    verdict.reason = std::string(loaded.status().message());
  } else if (verdict.check == v1::Outcome::CHECK_UNSPECIFIED) {
    verdict.reason =
        "no debug buffer is attached, and the device made no check";
  }
  ASSIGN_OR_RETURN(v1::DeviceCheck * row, RowOf(run));
  Record(ResultOf(verdict), IdOf(run), verdict.reason, row);
  return absl::OkStatus();
}

absl::Status FleetCheck::Add(const LoadedRun& loaded) {
  ASSIGN_OR_RETURN(v1::DeviceCheck * row, RowOf(loaded.run));
  OutputVerdict verdict = JudgeOutputs(loaded, request_);
  if (verdict.check == v1::Outcome::CHECK_UNSPECIFIED &&
      FindAttachment(loaded.attachments, v1::ARTIFACT_KIND_BUNDLE) == nullptr) {
    verdict.reason = Vote(loaded, row);
    if (verdict.reason.empty()) return absl::OkStatus();
  }
  Record(ResultOf(verdict), IdOf(loaded.run), verdict.reason, row);
  return absl::OkStatus();
}

std::string FleetCheck::Vote(const LoadedRun& loaded, v1::DeviceCheck* row) {
  const absl::StatusOr<LoggedRun> run =
      ReadLogged(loaded, Logged::kOutputs, request_);
  if (!run.ok()) return std::string(run.status().message());
  Ballot ballot = {.row = row, .run = IdOf(loaded.run)};
  std::string obstacle = "no outputs were logged";
  for (const LoggedInference& inference : run->inferences) {
    if (inference.outputs.empty()) continue;
    if (inference.test_case < 0) {
      obstacle =
          "the run has no bundle, and does not say which test case was its "
          "input";
      continue;
    }
    Answer own = {.buffer = run->buffer, .first_run = ballot.run};
    for (const Computed& output : inference.outputs)
      own.outputs.push_back(output.value);
    std::vector<Answer>& known =
        answers_[Input(row->model(), inference.method, inference.test_case)];
    auto same = std::find_if(
        known.begin(), known.end(),
        [&](const Answer& answer) { return Difference(answer, own).empty(); });
    if (same == known.end()) {
      if (known.size() == kMaxAnswersToAnInput ||
          answer_count_ == kMaxAnswers) {
        return "the selection has too many different outputs to compare; "
               "narrow it";
      }
      ++answer_count_;
      same = known.insert(known.end(), std::move(own));
    }
    same->voters.insert(row);
    ballot.answers.emplace(&known, same - known.begin());
  }
  if (ballot.answers.empty()) return obstacle;
  ballots_.push_back(std::move(ballot));
  return "";
}

std::string FleetCheck::Difference(const Answer& expected,
                                   const Answer& actual) const {
  if (expected.outputs.size() != actual.outputs.size()) {
    return "the number of outputs differs";
  }
  for (size_t i = 0; i < actual.outputs.size(); ++i) {
    const v1::Difference difference =
        CompareValues(expected.outputs[i], actual.outputs[i], tolerance_);
    if (!difference.matches()) {
      return absl::StrCat("output ", i, ": ", DescribeMismatch(difference));
    }
  }
  return "";
}

void FleetCheck::Count(const Ballot& ballot) const {
  bool confirmed = false;
  for (const auto& [all, chosen] : ballot.answers) {
    const Answer& own = (*all)[chosen];
    const Answer* rival = nullptr;
    for (const Answer& answer : *all) {
      if (&answer != &own &&
          (rival == nullptr || answer.voters.size() > rival->voters.size())) {
        rival = &answer;
      }
    }
    if (rival != nullptr && rival->voters.size() >= own.voters.size()) {
      Record(v1::CHECK_RESULT_DISAGREED, ballot.run,
             absl::StrCat("it differs from run ", rival->first_run, ": ",
                          Difference(*rival, own)),
             ballot.row);
      return;
    }
    confirmed |= own.voters.size() > 1;
  }
  Record(
      confirmed ? v1::CHECK_RESULT_PASSED : v1::CHECK_RESULT_NOT_CHECKED,
      ballot.run,
      confirmed
          ? ""
          : "it has no bundle, and no other device or build ran its test case",
      ballot.row);
}

v1::VerifyResponse FleetCheck::Finish() && {
  for (const Ballot& ballot : ballots_) Count(ballot);
  v1::VerifyResponse answer;
  answer.set_rtol(tolerance_.relative);
  answer.set_atol(tolerance_.absolute);
  // One run that passed vouches for its device, and for no other.
  for (const v1::CheckResult result :
       {v1::CHECK_RESULT_FAILED, v1::CHECK_RESULT_DISAGREED,
        v1::CHECK_RESULT_NOT_CHECKED, v1::CHECK_RESULT_PASSED}) {
    for (const auto& [unit, row] : rows_) {
      if (row.result() == result) *answer.add_devices() = row;
    }
  }
  answer.set_result(rows_.empty() ? v1::CHECK_RESULT_NOT_CHECKED
                                  : answer.devices(0).result());
  answer.set_summary(SumUp(answer));
  if (!ballots_.empty()) {
    answer.add_warnings(absl::StrCat("with no bundle, ",
                                     Counted(ballots_.size(), "run"),
                                     " could only be compared with others; "
                                     "outputs that agree may all be wrong"));
  }
  return answer;
}

}  // namespace fleetprof
