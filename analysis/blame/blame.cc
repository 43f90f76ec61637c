#include "analysis/blame/blame.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "analysis/blame/operator_table.h"
#include "analysis/blame/shift.h"
#include "analysis/stats/multiple_tests.h"

namespace fleetprof {
namespace {

// A time of fewer ticks than this says too little to be tested.
constexpr double kFewTicks = 5;
// Keeps an operator that happens not to vary from outweighing all others.
constexpr double kLeastError = 1e-4;
// The more operators stand out together, the likelier it is that they stood
// still. This many need even odds of having moved, and the odds needed grow
// with the cube: 1 to 1,000 for one alone, 1,000 to 1 for a hundred.
constexpr double kCrowd = 10;
// An operator is part of a crowd if it differs from the others at this level,
// though it may be too near the margin to be blamed.
constexpr double kCrowdAlpha = 0.001;

bool StandsOut(const Difference& own, const Margin& margin) {
  if (own.estimate() > margin.high) return own.PValueAbove(0) < kCrowdAlpha;
  return own.estimate() < margin.low && own.PValueBelow(0) < kCrowdAlpha;
}

// An operator that stands out once `shift` is taken out may have moved, or may
// have stood still while the others went the opposite way. These are the odds
// that its times as measured give for the first.
double OddsThatItMoved(const Evidence& measured, const Difference& shift,
                       bool slower, const Margin& margin) {
  const Difference& own = measured.difference;
  if (slower ? own.estimate() <= margin.high : own.estimate() >= margin.low) {
    return 0;
  }
  if (!shift.testable() || measured.PValue(margin) < kAlpha / 10) {
    return std::numeric_limits<double>::infinity();
  }
  return slower ? shift.PValueBelow(0) / own.PValueAbove(0)
                : shift.PValueAbove(0) / own.PValueBelow(0);
}

// Unlike units are not ranked against each other: times come first.
template <typename Message>
void SortByTimeAdded(google::protobuf::RepeatedPtrField<Message>* list) {
  std::stable_sort(list->pointer_begin(), list->pointer_end(),
                   [](const Message* a, const Message* b) {
                     return std::tuple(a->unit(), b->time_added()) <
                            std::tuple(b->unit(), a->time_added());
                   });
}

}  // namespace

void Blame::AddCell(int cell, const Lineup& lineup, v1::Phase phase,
                    Margin margin) {
  v1::CellComparison& result = *answer_.mutable_cells(cell);
  OperatorTable table = TabulateOperators(lineup, phase);
  for (v1::ProgramChange& change : table.changes) {
    change.set_cell(cell);
    *answer_.add_program_changes() = std::move(change);
  }
  // Only what runs on the cell's clock feels the device's speed alike.
  const auto shares_shift = [&](const AlignedOperator& row) {
    return row.base->on_host && row.head->on_host &&
           row.head->unit == result.unit();
  };

  const size_t first = suspects_.size();
  std::vector<Witness> witnesses;
  for (size_t i = 0; i < table.rows.size(); ++i) {
    const AlignedOperator& row = table.rows[i];
    const Difference measured = lineup.Estimate(row.logs);
    const double tick = std::max(row.base->resolution, row.head->resolution);
    const double fewest =
        std::exp(std::min(measured.base, measured.head)) / tick;
    const double most = std::exp(std::max(measured.base, measured.head)) / tick;
    Suspect& suspect = suspects_.emplace_back(Suspect{
        .base = row.base,
        .head = row.head,
        .cell = cell,
        .margin = margin,
        .measured = measured,
        .own = {measured, std::log1p(1 / fewest), result.deterministic()},
        .below_resolution = most < kFewTicks});
    suspect.tested = !suspect.below_resolution && suspect.own.sufficient();
    if (!suspect.tested || result.deterministic() || fewest < kFewTicks ||
        !shares_shift(row)) {
      continue;
    }
    const double error =
        std::hypot(measured.standard_error, suspect.own.rounding, kLeastError);
    witnesses.push_back({.row = i,
                         .logs = row.logs,
                         .change = measured.estimate(),
                         .weight = 1 / (error * error)});
  }

  const Shifts shifts = FindShifts(lineup, witnesses, table.rows.size(),
                                   result.pairing() != v1::PAIRING_UNPAIRED);
  if (!shifts.of_all.empty()) {
    result.set_shared_shift(
        std::expm1(lineup.Estimate(shifts.of_all).estimate()));
  }
  for (size_t i = 0; i < table.rows.size(); ++i) {
    Suspect& suspect = suspects_[first + i];
    if (suspect.below_resolution) {
      result.set_operators_below_resolution(
          result.operators_below_resolution() + 1);
    }
    if (!suspect.tested) continue;
    const Evidence measured = suspect.own;
    Difference shift;
    if (!shifts.of_all.empty() && shares_shift(table.rows[i])) {
      const std::vector<double>& others =
          shifts.of_others[i].empty() ? shifts.of_all : shifts.of_others[i];
      std::vector<double>& logs = table.rows[i].logs;
      for (size_t at = 0; at < logs.size(); ++at) logs[at] -= others[at];
      suspect.own.difference = lineup.Estimate(logs);
      shift = lineup.Estimate(others);
    }
    suspect.tested = suspect.own.sufficient();
    if (!suspect.tested) continue;
    result.set_operators_tested(result.operators_tested() + 1);
    suspect.p_value = suspect.own.PValue(margin);
    suspect.stands_out =
        suspect.p_value <= kAlpha || StandsOut(suspect.own.difference, margin);
    if (suspect.p_value > kAlpha) continue;
    suspect.odds = OddsThatItMoved(measured, shift, suspect.slower(), margin);
  }
  DismissThoseThatStoodStill(absl::MakeSpan(suspects_).subspan(first));
}

void Blame::DismissThoseThatStoodStill(absl::Span<Suspect> suspects) {
  double slower = 0;
  double faster = 0;
  for (const Suspect& suspect : suspects) {
    if (suspect.stands_out) ++(suspect.slower() ? slower : faster);
  }
  for (Suspect& suspect : suspects) {
    const double crowds = (suspect.slower() ? slower : faster) / kCrowd;
    if (suspect.odds < crowds * crowds * crowds) suspect.p_value = 1;
  }
}

void Blame::Finish() {
  std::vector<double> p_values;
  for (const Suspect& suspect : suspects_) {
    if (suspect.tested) p_values.push_back(suspect.p_value);
  }
  const std::vector<bool> found = BenjaminiHochberg(p_values, kAlpha);
  auto next = found.begin();
  for (const Suspect& suspect : suspects_) {
    bool blamed = false;
    if (suspect.tested) blamed = *next++;
    if (blamed || all_) List(suspect, blamed);
  }
  SortByTimeAdded(answer_.mutable_operators());
  SortByTimeAdded(answer_.mutable_program_changes());
}

void Blame::List(const Suspect& suspect, bool blamed) {
  if (suspect.measured.samples == 0) return;
  const OperatorInfo& head = *suspect.head;
  const OperatorInfo& base = *suspect.base;
  v1::OperatorChange& op = *answer_.add_operators();
  op.set_name(head.name);
  op.set_instruction_id(head.instruction);
  op.set_base_instruction_id(base.instruction);
  op.set_cell(suspect.cell);
  op.set_type(head.type);
  // A name that only the base has still says where to look.
  op.set_module(head.module.empty() ? base.module : head.module);
  op.set_source(head.source.empty() ? base.source : head.source);
  op.set_backend(head.backend);
  op.set_unit(head.unit);
  op.set_base(std::exp(suspect.measured.base));
  op.set_head(std::exp(suspect.measured.head));
  if (suspect.below_resolution) {
    op.set_verdict(v1::VERDICT_NO_DATA);
    return;
  }
  op.set_change(std::expm1(suspect.own.difference.estimate()));
  op.set_time_added(op.base() * op.change());
  op.set_verdict(v1::VERDICT_INCONCLUSIVE);
  if (!suspect.tested) return;
  const auto [low, high] = suspect.own.IntervalAt(kAlpha);
  op.set_low(std::expm1(low));
  op.set_high(std::expm1(high));
  if (blamed) {
    op.set_verdict(op.change() > 0 ? v1::VERDICT_REGRESSED
                                   : v1::VERDICT_IMPROVED);
  } else if (low >= suspect.margin.low && high <= suspect.margin.high) {
    op.set_verdict(v1::VERDICT_UNCHANGED);
  }
}

}  // namespace fleetprof
