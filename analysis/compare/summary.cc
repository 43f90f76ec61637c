#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "analysis/compare/wording.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// The cell with the answer's verdict that moved most, or needs most launches.
int LeadingCell(const v1::CompareResponse& answer) {
  const auto rank = [&](const v1::CellComparison& cell) {
    return std::tuple(cell.verdict() == answer.verdict(),
                      cell.launches_needed(),
                      std::abs(cell.latency().change()));
  };
  const auto& cells = answer.cells();
  return static_cast<int>(std::max_element(cells.begin(), cells.end(),
                                           [&](const auto& a, const auto& b) {
                                             return rank(a) < rank(b);
                                           }) -
                          cells.begin());
}

std::string ChangeWithInterval(const v1::Change& change) {
  std::string text = FormatChange(change.change());
  if (change.has_low() && change.low() != change.high()) {
    absl::StrAppend(&text, " (95% interval ", FormatChange(change.low()),
                    " to ", FormatChange(change.high()), ")");
  }
  return text;
}

// Names the operator that did most to move a cell in `direction`, 1 or -1.
std::string MainCause(const v1::CompareResponse& answer, int at,
                      double direction) {
  const v1::CellComparison& cell = answer.cells(at);
  std::string cause;
  double most = 0;
  const auto consider = [&](const auto& op, absl::string_view adjective) {
    if (op.cell() != static_cast<uint32_t>(at) || op.unit() != cell.unit() ||
        op.time_added() * direction <= most) {
      return;
    }
    most = op.time_added() * direction;
    cause = absl::StrCat("; ", adjective, op.name());
    if (op.instruction_id() >= 0) {
      absl::StrAppend(&cause, " at instruction ", op.instruction_id());
    }
    if (!op.module().empty()) absl::StrAppend(&cause, " in ", op.module());
    absl::StrAppend(&cause, direction > 0 ? " adds " : " saves ",
                    FormatValue(most, op.unit()));
  };
  for (const v1::OperatorChange& op : answer.operators()) {
    if (op.verdict() == v1::VERDICT_REGRESSED ||
        op.verdict() == v1::VERDICT_IMPROVED) {
      consider(op, "");
    }
  }
  for (const v1::ProgramChange& op : answer.program_changes()) {
    consider(op, direction > 0 ? "the new " : "dropping ");
  }
  return cause;
}

std::string LaunchesWanted(const v1::CellComparison& cell) {
  const uint32_t count = cell.launches_needed();
  return absl::StrCat("it needs ",
                      cell.latency().has_low() ? "about " : "at least ",
                      cell.pairing() == v1::PAIRING_WITHIN_DEVICES
                          ? Counted(count, "more launch", "more launches")
                          : Counted(count, "more device"),
                      " a side");
}

}  // namespace

std::string SummarizeComparison(const v1::CompareResponse& answer) {
  if (answer.verdict() == v1::VERDICT_NO_DATA) {
    return answer.cells().empty()
               ? "No data: neither side has an inference that can be compared."
               : "No data: the sides have no model, method and device type in "
                 "common.";
  }
  const int at = LeadingCell(answer);
  const v1::CellComparison& cell = answer.cells(at);
  const std::string moved =
      absl::StrCat(NameOfCell(cell.model(), cell.method(), cell.device_type()),
                   " changed by ", ChangeWithInterval(cell.latency()));
  const std::string margin = absl::StrFormat("%g%%", answer.margin() * 100);
  int alike = 0;
  int compared = 0;
  for (const v1::CellComparison& other : answer.cells()) {
    alike += other.verdict() == answer.verdict() ? 1 : 0;
    compared += other.verdict() == v1::VERDICT_NO_DATA ? 0 : 1;
  }
  const std::string share =
      compared == 1 ? ": "
                    : absl::StrCat(" in ", alike, " of ", compared, " cases: ");
  const std::string slower = MainCause(answer, at, 1);
  switch (answer.verdict()) {
    case v1::VERDICT_REGRESSED:
      return absl::StrCat("Regressed", share, moved, slower, ".");
    case v1::VERDICT_IMPROVED:
      return absl::StrCat("Improved", share, moved, MainCause(answer, at, -1),
                          ".");
    case v1::VERDICT_UNCHANGED:
      return absl::StrCat("Unchanged within ", margin, share, moved, slower,
                          ".");
    default:
      return absl::StrCat("Inconclusive at a margin of ", margin, share, moved,
                          ", and ", LaunchesWanted(cell), slower, ".");
  }
}

std::string VerdictName(v1::Verdict verdict) {
  switch (verdict) {
    case v1::VERDICT_REGRESSED:
      return "regressed";
    case v1::VERDICT_IMPROVED:
      return "improved";
    case v1::VERDICT_UNCHANGED:
      return "unchanged";
    case v1::VERDICT_INCONCLUSIVE:
      return "inconclusive";
    default:
      return "no data";
  }
}

std::string FormatChange(double change) {
  const std::string text = absl::StrFormat("%+.1f%%", change * 100);
  return text == "-0.0%" ? "+0.0%" : text;
}

}  // namespace fleetprof
