#include "analysis/compare/summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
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

// The operator that did most to move a cell.
struct Leader {
  std::string name;
  std::string in_module;  // " in block3.conv", or empty.
  int32_t instruction = -1;
  double time = 0;  // That it adds or, if the cell got faster, saves.
  std::optional<v1::ProgramChange::Kind> kind;  // If only one side has it.
};

// Nothing unless it accounts for a fair part of `moved`.
std::optional<Leader> LeaderOf(const v1::CompareResponse& answer, int cell,
                               double moved) {
  std::optional<Leader> leader;
  const auto consider = [&](const auto& op,
                            std::optional<v1::ProgramChange::Kind> kind) {
    const double time = moved > 0 ? op.time_added() : -op.time_added();
    if (std::cmp_equal(op.cell(), cell) &&
        op.unit() == answer.cells(cell).unit() &&
        time > (leader ? leader->time : kFairPart * std::abs(moved))) {
      leader =
          Leader{op.name(), op.module().empty() ? "" : " in " + op.module(),
                 op.instruction_id(), time, kind};
    }
  };
  for (const v1::OperatorChange& op : answer.operators()) {
    if (op.verdict() == v1::VERDICT_REGRESSED ||
        op.verdict() == v1::VERDICT_IMPROVED) {
      consider(op, std::nullopt);
    }
  }
  for (const v1::ProgramChange& op : answer.program_changes()) {
    consider(op, op.kind());
  }
  return leader;
}

// The first cell's leader in a sentence, if it has one.
std::string MainOperator(const v1::CompareResponse& answer, double moved) {
  const std::optional<Leader> op = LeaderOf(answer, 0, moved);
  if (!op) return "";
  const bool fell_out = op->kind == v1::ProgramChange::KIND_LEFT_DELEGATE;
  const char* opening = moved > 0 ? " The new " : " Dropping ";
  if (!op->kind || fell_out) opening = " Operator ";
  if (op->kind == v1::ProgramChange::KIND_ENTERED_DELEGATE) {
    opening = " Delegating ";
  }
  return absl::StrCat(
      opening, op->name,
      op->instruction < 0 ? ""
                          : absl::StrCat(" at instruction ", op->instruction),
      op->in_module, fell_out ? " fell out of a delegate and" : "",
      moved > 0 ? " adds " : " saves ",
      FormatValue(op->time, answer.cells(0).unit()), ".");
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
  const double moved = latency.head() - latency.base();
  if (moved <= 0) return "";
  const std::optional<Leader> op = LeaderOf(answer, cell, moved);
  return op ? op->name + op->in_module : "";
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
