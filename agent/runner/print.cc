#include "agent/runner/print.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace fleetprof::runner {
namespace {

const char* VerdictText(CaseReport::Verdict verdict) {
  switch (verdict) {
    case CaseReport::VERDICT_PASSED:
      return "passed";
    case CaseReport::VERDICT_FAILED:
      return "failed";
    case CaseReport::VERDICT_ERROR:
      return "error";
    default:
      return "not checked";
  }
}

std::string ValueText(bool value) { return value ? "true" : "false"; }
std::string ValueText(int64_t value) { return absl::StrCat(value); }
std::string ValueText(double value) { return FormatExact(value); }
std::string ValueText(const Tensor& tensor) {
  std::string text = tensor.Describe();
  for (uint64_t i = 0; i < tensor.element_count(); ++i) {
    absl::StrAppend(&text, " ", FormatExact(tensor.Element(i)));
  }
  return text;
}

}  // namespace

Table ToTable(const Report& report) {
  Table table({"method", "test_case", "verdict", "count", "min", "p50", "max",
               "reason"});
  for (const CaseReport& line : report.cases()) {
    const auto time = [&line](double nanoseconds) {
      if (line.count() == 0) return Cell();
      return Cell::Number(nanoseconds, FormatNanoseconds(nanoseconds));
    };
    table.AddRow(
        {line.method(),
         line.has_test_case() ? Cell::Integer(line.test_case()) : Cell(),
         VerdictText(line.verdict()), Cell::Integer(line.count()),
         time(line.min()), time(line.p50()), time(line.max()), line.reason()});
  }
  return table;
}

Exit ExitOf(const Report& report) {
  CaseReport::Verdict worst = CaseReport::VERDICT_UNSPECIFIED;
  for (const CaseReport& line : report.cases()) {
    worst = std::max(worst, line.verdict());
  }
  if (worst == CaseReport::VERDICT_ERROR) return Exit::kError;
  return worst == CaseReport::VERDICT_FAILED ? Exit::kFinding : Exit::kSuccess;
}

std::string DescribeOutputs(const CaseReport& source,
                            absl::Span<const TensorOrScalar> outputs) {
  std::string prefix = Printable(source.method());
  if (source.has_test_case()) {
    absl::StrAppend(&prefix, " case ", source.test_case());
  }
  std::string text;
  for (size_t i = 0; i < outputs.size(); ++i) {
    absl::StrAppend(
        &text, prefix, " output ", i, ": ",
        std::visit([](const auto& value) { return ValueText(value); },
                   outputs[i]),
        "\n");
  }
  return text;
}

}  // namespace fleetprof::runner
