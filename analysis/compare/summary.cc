#include "analysis/compare/summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "analysis/judge/judge.h"
#include "analysis/judge/wording.h"
#include "base/text.h"
#include "proto/values.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

// Names the operator that did most to move the first cell by `moved`, if it
// did a fair part.
std::string MainOperator(const v1::CompareResponse& answer, double moved) {
  const double direction = moved > 0 ? 1 : -1;
  std::string cause;
  double most = kFairPart * std::abs(moved);
  const auto consider = [&](const auto& op, absl::string_view article,
                            absl::string_view aside) {
    if (op.cell() != 0 || op.unit() != answer.cells(0).unit() ||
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

// Says so if many operators that left their delegate make up the change.
std::string LostDelegation(const v1::CompareResponse& answer, double moved) {
  size_t count = 0;
  double added = 0;
  for (const v1::ProgramChange& op : answer.program_changes()) {
    if (op.cell() != 0 || op.unit() != answer.cells(0).unit() ||
        op.kind() != v1::ProgramChange::KIND_LEFT_DELEGATE) {
      continue;
    }
    ++count;
    added += op.time_added();
  }
  if (moved <= 0 || added < kFairPart * moved) return "";
  return absl::StrCat(" ", Counted(count, "operator"),
                      " fell out of a delegate and add ",
                      FormatValue(added, answer.cells(0).unit()), ".");
}

// Says so if most of a cell's change is one that all its operators share.
std::string SharedCause(const v1::CellComparison& cell) {
  if (!(cell.shared_shift() / cell.latency().change() >= 0.5)) return "";
  return absl::StrCat(" Its operators moved together by ",
                      FormatChange(cell.shared_shift()),
                      ": the device's speed changed, or something that most of "
                      "them use.");
}

// What the operators say of the first cell's change in speed.
std::string Cause(const v1::CompareResponse& answer) {
  const v1::CellComparison& cell = answer.cells(0);
  const v1::MetricComparison* metric =
      FindComparison(cell, cell.deciding_metric());
  // Operators' medians explain nothing but the median that they add up to.
  if (metric == nullptr || !cell.has_latency() ||
      metric->change() != cell.latency().change() || metric->name() == kLoad) {
    return "";
  }
  const double moved = metric->head() - metric->base();
  if (cell.verdict() != v1::VERDICT_REGRESSED &&
      cell.verdict() != v1::VERDICT_IMPROVED) {
    return Blocks(cell) && moved > 0 ? MainOperator(answer, moved) : "";
  }
  std::string cause = MainOperator(answer, moved);
  if (cause.empty()) cause = LostDelegation(answer, moved);
  cause.insert(0, SharedCause(cell));
  if (!cause.empty()) return cause;
  return cell.operators_tested() == 0
             ? " No operator was tested."
             : " No one operator accounts for a fair part of it.";
}

// Says so if both sides ran one model on one device type, in unlike ways.
std::string WhyNotComparable(const v1::CompareResponse& answer) {
  const v1::CellComparison& lost = answer.cells(0);
  for (const v1::CellComparison& cell : answer.cells()) {
    if (!cell.new_case() || lost.base().launch_count() == 0 ||
        lost.head().attempt_count() > 0 || cell.model() != lost.model() ||
        cell.device_type() != lost.device_type()) {
      continue;
    }
    if (cell.backend() != lost.backend()) {
      return " The head ran it with another backend; to compare the two, set "
             "`backend` in both --base and --head.";
    }
    if (cell.unit() != lost.unit()) {
      return " One side counts cycles and the other time; --clock-hz, given "
             "when a run is read or pushed, turns cycles into time.";
    }
    if (cell.traced() != lost.traced()) {
      return " One side was traced and the other not, and tracing takes time.";
    }
  }
  return "";
}

// How many other cases have each verdict that blocks.
std::string OtherTroubles(const v1::CompareResponse& answer) {
  std::string text;
  for (const v1::Verdict verdict :
       {v1::VERDICT_REGRESSED, v1::VERDICT_INCONCLUSIVE, v1::VERDICT_NO_DATA}) {
    std::vector<const v1::CellComparison*> cells;
    for (const v1::CellComparison& cell : answer.cells()) {
      if (cell.verdict() == verdict && Blocks(cell)) cells.push_back(&cell);
    }
    if (verdict == answer.verdict() || cells.empty()) continue;
    absl::StrAppend(&text, " Also ", VerdictName(verdict), ": ",
                    NameOfCase(KeyOf(*cells[0])),
                    cells.size() == 1
                        ? ""
                        : " and " + Counted(cells.size() - 1, "more case"),
                    ".");
  }
  return text;
}

}  // namespace

std::string OperatorToBlame(const v1::CompareResponse& answer, int cell) {
  const v1::Change& latency = answer.cells(cell).latency();
  double most = kFairPart * (latency.head() - latency.base());
  std::string name;
  const auto consider = [&](const auto& op) {
    if (most <= 0 || std::cmp_not_equal(op.cell(), cell) ||
        op.unit() != answer.cells(cell).unit() || op.time_added() <= most) {
      return;
    }
    most = op.time_added();
    name = op.name() + (op.module().empty() ? "" : " in " + op.module());
  };
  for (const v1::OperatorChange& op : answer.operators()) {
    if (op.verdict() == v1::VERDICT_REGRESSED) consider(op);
  }
  for (const v1::ProgramChange& op : answer.program_changes()) consider(op);
  return name;
}

std::string SummarizeComparison(const v1::CompareResponse& answer,
                                const std::string& base,
                                const std::string& head) {
  std::string text = VerdictName(answer.verdict());
  text[0] = absl::ascii_toupper(text[0]);
  const auto& cells = answer.cells();
  const auto alike = std::ranges::count_if(cells, [&](const auto& cell) {
    return cell.verdict() == answer.verdict() &&
           (Blocks(cell) || (Passes(cell.verdict()) && !cell.only_for_blame()));
  });
  const auto cases = std::ranges::count_if(cells, [](const auto& cell) {
    return Blocks(cell) || !cell.only_for_blame();
  });
  if (cases > 1 && alike > 0) {
    absl::StrAppend(&text, " in ", alike, " of ", cases, " cases");
  }
  absl::StrAppend(&text, ": in ", head, " against ", base, ", ");
  if (alike == 0) {
    const bool in_head = std::ranges::any_of(
        cells, [](const auto& cell) { return cell.new_case(); });
    return text + (in_head ? "the base has no usable inference to compare with."
                           : "the head has no usable inference.");
  }
  return absl::StrCat(text, NameOfCase(KeyOf(cells[0])), " ",
                      cells[0].finding(), ".", Cause(answer),
                      WhyNotComparable(answer), OtherTroubles(answer));
}

}  // namespace fleetprof
