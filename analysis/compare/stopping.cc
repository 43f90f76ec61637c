#include "analysis/compare/stopping.h"

#include <utility>

#include "analysis/compare/summary.h"
#include "analysis/judge/judge.h"
#include "analysis/stats/difference.h"

namespace fleetprof {
namespace {

// An operator that takes more to be named is lost in its own noise.
constexpr uint32_t kMostPairsForBlame = 100;

bool MayNameAnOperator(const v1::CompareResponse& answer, int at) {
  const v1::CellComparison& cell = answer.cells(at);
  if (cell.latency().verdict() != v1::VERDICT_REGRESSED ||
      !OperatorToBlame(answer, at).empty()) {
    return false;
  }
  const double fair_part =
      kFairPart * (cell.latency().head() - cell.latency().base());
  const auto is_own = [&](const auto& op) {
    return std::cmp_equal(op.cell(), at) && op.unit() == cell.unit();
  };
  double from_new_operators = 0;
  for (const v1::ProgramChange& op : answer.program_changes()) {
    if (is_own(op)) from_new_operators += op.time_added();
  }
  bool suspect = false;
  for (const v1::OperatorChange& op : answer.operators()) {
    if (!is_own(op)) continue;
    suspect |= op.verdict() == v1::VERDICT_INCONCLUSIVE &&
               (!op.has_high() || op.base() * op.high() > fair_part);
  }
  return suspect && from_new_operators < fair_part;
}

}  // namespace

Want WhatIsWanted(const v1::CompareResponse& answer, int cell, uint32_t pairs) {
  const v1::CellComparison& one = answer.cells(cell);
  switch (one.verdict()) {
    case v1::VERDICT_INCONCLUSIVE:
      // No number of pairs makes a budget's unit fit.
      return one.launches_needed() > 0 || one.head().failed_count() > 0
                 ? Want::kVerdict
                 : Want::kNothing;
    case v1::VERDICT_NO_DATA:
      return pairs < kMinSequentialSamples ? Want::kVerdict : Want::kNothing;
    case v1::VERDICT_REGRESSED:
      return pairs < kMostPairsForBlame && !one.deterministic() &&
                     MayNameAnOperator(answer, cell)
                 ? Want::kOperator
                 : Want::kNothing;
    default:
      return Want::kNothing;
  }
}

}  // namespace fleetprof
