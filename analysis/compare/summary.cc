#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "analysis/compare/wording.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr double kTenfold = 9;  // As a change.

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

// "mv2 is 11.0% slower (95% interval +6.1% to +16.2%)".
std::string DescribeLatency(const v1::CellComparison& cell) {
  const v1::Change& change = cell.latency();
  std::string text =
      NameOfCell(cell.model(), cell.method(), cell.device_type());
  if (cell.verdict() == v1::VERDICT_REGRESSED && change.change() >= kTenfold) {
    absl::StrAppendFormat(&text, " takes %.0f times as long",
                          change.change() + 1);
  } else if (cell.verdict() == v1::VERDICT_REGRESSED) {
    absl::StrAppend(&text, " is ", FormatChange(change.change()).substr(1),
                    " slower");
  } else if (cell.verdict() == v1::VERDICT_IMPROVED) {
    absl::StrAppend(&text, " takes ", FormatChange(change.change()).substr(1),
                    " less time");
  } else {
    absl::StrAppend(&text, " measures ", FormatChange(change.change()));
  }
  if (change.has_low() && change.low() != change.high()) {
    absl::StrAppend(&text, " (95% interval ", FormatChange(change.low()),
                    " to ", FormatChange(change.high()), ")");
  }
  return text;
}

// Names the operator that did most to move a cell in `direction`, 1 or -1.
std::string MainOperator(const v1::CompareResponse& answer, int at,
                         double direction) {
  const v1::CellComparison& cell = answer.cells(at);
  std::string cause;
  double most = 0;
  const auto consider = [&](const auto& op, absl::string_view article,
                            absl::string_view aside) {
    if (op.cell() != static_cast<uint32_t>(at) || op.unit() != cell.unit() ||
        op.time_added() * direction <= most) {
      return;
    }
    most = op.time_added() * direction;
    cause = absl::StrCat(" ", article, " ", op.name());
    if (op.instruction_id() >= 0) {
      absl::StrAppend(&cause, " at instruction ", op.instruction_id());
    }
    if (!op.module().empty()) absl::StrAppend(&cause, " in ", op.module());
    absl::StrAppend(&cause, aside, direction > 0 ? " adds " : " saves ",
                    FormatValue(most, op.unit()), ".");
  };
  for (const v1::OperatorChange& op : answer.operators()) {
    if (op.verdict() == v1::VERDICT_REGRESSED ||
        op.verdict() == v1::VERDICT_IMPROVED) {
      consider(op, "Operator", "");
    }
  }
  for (const v1::ProgramChange& op : answer.program_changes()) {
    switch (op.kind()) {
      case v1::ProgramChange::KIND_LEFT_DELEGATE:
        consider(op, "Operator", " fell out of a delegate and");
        break;
      case v1::ProgramChange::KIND_ENTERED_DELEGATE:
        consider(op, "Delegating", "");
        break;
      default:
        consider(op, direction > 0 ? "The new" : "Dropping", "");
    }
  }
  return cause;
}

// Says so if most of a cell's change is one that all its operators share.
std::string SharedCause(const v1::CellComparison& cell) {
  if (cell.shared_shift() / cell.latency().change() < 0.5) return "";
  return absl::StrCat(" Its operators moved together by ",
                      FormatChange(cell.shared_shift()),
                      ": the device's speed changed, or something that most of "
                      "them use.");
}

// Null unless both sides ran one model on one device type, timed in unlike
// ways.
const char* WhyNotComparable(const v1::CompareResponse& answer) {
  std::map<std::pair<std::string, std::string>, const v1::CellComparison*> base;
  for (const v1::CellComparison& cell : answer.cells()) {
    if (cell.base().launch_count() == 0) continue;
    base[{cell.model(), cell.device_type()}] = &cell;
  }
  for (const v1::CellComparison& cell : answer.cells()) {
    const auto other = base.find({cell.model(), cell.device_type()});
    if (cell.head().launch_count() == 0 || other == base.end()) continue;
    if (other->second->unit() != cell.unit()) {
      return "one side counts cycles and the other time; --clock-hz, given "
             "when a run is read or pushed, turns cycles into time";
    }
    if (other->second->traced() != cell.traced()) {
      return "one side was traced and the other not, and tracing takes time";
    }
  }
  return nullptr;
}

std::string ExplainNoData(const v1::CompareResponse& answer) {
  bool in_base = false;
  bool in_head = false;
  for (const v1::CellComparison& cell : answer.cells()) {
    in_base |= cell.base().launch_count() > 0;
    in_head |= cell.head().launch_count() > 0;
  }
  if (const char* cause = WhyNotComparable(answer)) {
    return absl::StrCat("No data: ", cause, ".");
  }
  if (in_base && in_head) {
    return "No data: the sides have no model, method and device type in "
           "common.";
  }
  if (!in_base && !in_head) {
    return "No data: neither side has a usable inference.";
  }
  return absl::StrCat("No data: the ", in_base ? "head" : "base",
                      " has no usable inference.");
}

std::string DescribeVerdict(const v1::CompareResponse& answer) {
  if (answer.verdict() == v1::VERDICT_NO_DATA) return ExplainNoData(answer);
  const int at = LeadingCell(answer);
  const v1::CellComparison& cell = answer.cells(at);
  int alike = 0;
  int compared = 0;
  for (const v1::CellComparison& other : answer.cells()) {
    alike += other.verdict() == answer.verdict() ? 1 : 0;
    compared += other.verdict() == v1::VERDICT_NO_DATA ? 0 : 1;
  }
  const std::string found = absl::StrCat(
      compared == 1 ? ""
                    : absl::StrCat(" in ", alike, " of ", compared, " cases"),
      ": ", DescribeLatency(cell));
  const std::string margin = FormatMargin(answer.margin());
  const std::string slower = MainOperator(answer, at, 1);
  switch (answer.verdict()) {
    case v1::VERDICT_REGRESSED:
      return absl::StrCat("Regressed", found, ".", SharedCause(cell), slower);
    case v1::VERDICT_IMPROVED:
      return absl::StrCat("Improved", found, ".", SharedCause(cell),
                          MainOperator(answer, at, -1));
    case v1::VERDICT_UNCHANGED:
      return absl::StrCat("Unchanged within ", margin, found, ".", slower);
    default:
      return absl::StrCat("Inconclusive at a margin of ", margin, found,
                          " and needs ", FormatLaunchesNeeded(cell), ".",
                          slower);
  }
}

// A head that crashes on a device type has no time there to be judged by.
std::string MissingFromHead(const v1::CompareResponse& answer) {
  if (answer.verdict() == v1::VERDICT_NO_DATA) return "";
  const v1::CellComparison* first = nullptr;
  int count = 0;
  for (const v1::CellComparison& cell : answer.cells()) {
    if (cell.head().launch_count() > 0) continue;
    if (count++ == 0) first = &cell;
  }
  if (first == nullptr) return "";
  return absl::StrCat(" The head has no result for ",
                      count == 1 ? NameOfCell(first->model(), first->method(),
                                              first->device_type())
                                 : Counted(count, "case"),
                      ", which the base ran.");
}

}  // namespace

std::string SummarizeComparison(const v1::CompareResponse& answer) {
  std::string summary = DescribeVerdict(answer) + MissingFromHead(answer);
  if (answer.head_failed_checks() > 0) {
    absl::StrAppend(&summary, " The outputs of ",
                    Counted(answer.head_failed_checks(), "head run"),
                    " are wrong.");
  }
  return summary;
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

std::string FormatMargin(double margin) {
  return absl::StrFormat("%g%%", margin * 100);
}

std::string NameOfCell(const std::string& model, const std::string& method,
                       const std::string& device_type) {
  std::string name = model;
  if (model.empty()) name = method.empty() ? "the model" : "the method";
  if (!method.empty()) absl::StrAppend(&name, " ", method);
  if (!device_type.empty()) absl::StrAppend(&name, " on ", device_type);
  return name;
}

std::string FormatLaunchesNeeded(const v1::CellComparison& cell) {
  const uint32_t count = cell.launches_needed();
  return absl::StrCat(cell.latency().has_low() ? "about " : "at least ",
                      cell.pairing() == v1::PAIRING_WITHIN_DEVICES
                          ? Counted(count, "more launch", "more launches")
                          : Counted(count, "more device"),
                      " a side");
}

}  // namespace fleetprof
