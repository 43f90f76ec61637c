#include "cli/verify/print.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "analysis/verify/verify.h"
#include "base/log.h"
#include "base/status.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/common/cells.h"

namespace fleetprof {
namespace {

// A person is shown this many rows of values; json and csv have them all.
constexpr int kMaxShownValues = 60;

const char* ResultWord(v1::CheckResult result) {
  switch (result) {
    case v1::CHECK_RESULT_PASSED:
      return "passed";
    case v1::CHECK_RESULT_FAILED:
      return "FAILED";
    case v1::CHECK_RESULT_DISAGREED:
      return "DISAGREED";
    default:
      return "not checked";
  }
}

std::vector<Cell> ValueRow(const v1::BlockCheck& block,
                           const v1::ValueCheck& value) {
  const v1::Difference& d = value.difference();
  const v1::CheckResult own =
      d.matches() ? v1::CHECK_RESULT_PASSED : v1::CHECK_RESULT_FAILED;
  return {ExactCell(block.index()),
          block.method(),
          ExactIf(block.has_test_case(), block.test_case()),
          ExactIf(value.has_instruction_id(), value.instruction_id()),
          value.name(),
          d.actual_type(),
          ResultWord(value.has_difference() ? own : block.result()),
          ExactIf(d.has_worst(), d.worst().index()),
          ExactIf(d.has_max_absolute_error(), d.max_absolute_error()),
          ExactIf(d.has_max_relative_error(), d.max_relative_error()),
          ExactIf(d.has_mse(), d.mse()),
          ExactIf(d.has_snr_db(), d.snr_db()),
          ExactIf(d.has_cosine_similarity(), d.cosine_similarity()),
          value.has_difference() ? "" : block.reason()};
}

using ValueRows =
    std::vector<std::pair<const v1::BlockCheck*, const v1::ValueCheck*>>;

ValueRows AllValues(const v1::VerifyResponse& answer) {
  ValueRows rows;
  for (const v1::BlockCheck& block : answer.blocks()) {
    if (block.values().empty()) {
      rows.emplace_back(&block, &v1::ValueCheck::default_instance());
    }
    for (const v1::ValueCheck& value : block.values())
      rows.emplace_back(&block, &value);
  }
  return rows;
}

Table ValueTable(const ValueRows& rows) {
  Table table({"block", "method", "test_case", "instruction", "value", "type",
               "result", "worst_element", "max_abs_error", "max_rel_error",
               "mse", "snr_db", "cosine", "reason"});
  for (const auto& [block, value] : rows)
    table.AddRow(ValueRow(*block, *value));
  return table;
}

// A long list is shown from just before the first mismatch.
std::string ValueText(const v1::VerifyResponse& answer) {
  const ValueRows all = AllValues(answer);
  if (all.size() <= kMaxShownValues) return ValueTable(all).ToText();
  const auto wrong = std::find_if(all.begin(), all.end(), [](const auto& row) {
    return row.second->has_difference() && !row.second->difference().matches();
  });
  const ptrdiff_t skipped =
      wrong == all.end()
          ? 0
          : std::clamp<ptrdiff_t>(wrong - all.begin() - 3, 0,
                                  std::ssize(all) - kMaxShownValues);
  const auto first = all.begin() + skipped;
  return absl::StrCat(ValueTable({first, first + kMaxShownValues}).ToText(),
                      "(", kMaxShownValues, " of ", Counted(all.size(), "row"),
                      "; --format csv prints them all)\n");
}

Table DeviceTable(const v1::VerifyResponse& answer) {
  Table table({"model", "build", "device_type", "device", "result", "passed",
               "failed", "disagreed", "not_checked", "run", "reason"});
  for (const v1::DeviceCheck& row : answer.devices()) {
    table.AddRow({row.model(), row.build(), row.device_type(), row.device(),
                  ResultWord(row.result()), Cell::Integer(row.passed_count()),
                  Cell::Integer(row.failed_count()),
                  Cell::Integer(row.disagreed_count()),
                  Cell::Integer(row.not_checked_count()), row.example_run_id(),
                  row.reason()});
  }
  return table;
}

std::string VerificationText(const v1::VerifyResponse& answer) {
  std::string text = absl::StrCat(ResultWord(answer.result()), ": ",
                                  Printable(answer.summary()), "\n");
  if (answer.result() != v1::CHECK_RESULT_NOT_CHECKED) {
    absl::StrAppendFormat(&text, "tolerance: rtol %g, atol %g\n", answer.rtol(),
                          answer.atol());
    if (!answer.blocks().empty())
      absl::StrAppend(&text, "\n", ValueText(answer));
  }
  if (!answer.devices().empty()) {
    absl::StrAppend(&text, "\n", DeviceTable(answer).ToText());
  }
  return text;
}

}  // namespace

absl::StatusOr<Exit> PrintVerification(const v1::VerifyResponse& answer,
                                       const ClientFlags& client) {
  for (const std::string& warning : answer.warnings()) PrintWarning(warning);
  RETURN_IF_ERROR(client.Print(
      answer,
      [&] {
        return answer.devices().empty() ? ValueTable(AllValues(answer))
                                        : DeviceTable(answer);
      },
      [&] { return VerificationText(answer); }));
  if (client.format == "csv") PrintNote(answer.summary());
  if (answer.result() == v1::CHECK_RESULT_PASSED) return Exit::kSuccess;
  return answer.result() == v1::CHECK_RESULT_NOT_CHECKED ? Exit::kNoAnswer
                                                         : Exit::kFinding;
}

absl::StatusOr<Exit> VerifyAndPrint(const LoadedRun& loaded,
                                    const v1::VerifyRequest& request,
                                    const ClientFlags& client) {
  const v1::Run& run = loaded.run;
  ASSIGN_OR_RETURN(
      const v1::VerifyResponse answer,
      About(run.id().empty() ? run.source_name() : "run " + run.id(),
            VerifyAgainstBundle(loaded, request)));
  return PrintVerification(answer, client);
}

}  // namespace fleetprof
