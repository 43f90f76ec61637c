#include "analysis/compare/blame.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "analysis/compare/operator_table.h"
#include "analysis/stats/multiple_tests.h"
#include "analysis/stats/weighted_median.h"

namespace fleetprof {
namespace {

// A time of fewer ticks than this says too little to be tested.
constexpr double kFewTicks = 5;
// With fewer operators, one that moved would pass for a shift of all.
constexpr size_t kLeastOperatorsForShift = 5;
// Keeps an operator that happens not to vary from outweighing all others.
constexpr double kLeastError = 1e-4;

// An operator that has a say in the shared shift.
struct Witness {
  size_t row = 0;
  double weight = 0;
  std::vector<double> residuals;  // By launch: how far from its usual time.
};

// Where devices are paired, each has its own usual time.
std::vector<double> Residuals(const Lineup& lineup,
                              const std::vector<double>& logs, bool paired) {
  std::vector<Moments> usual(lineup.device_count());
  const auto group = [&](size_t i) { return paired ? lineup.device(i) : 0; };
  for (size_t i = 0; i < logs.size(); ++i) {
    if (!std::isnan(logs[i])) usual[group(i)].Add(logs[i]);
  }
  std::vector<double> residuals(logs.size());
  for (size_t i = 0; i < logs.size(); ++i) {
    residuals[i] = logs[i] - usual[group(i)].mean();
  }
  return residuals;
}

// How far the operators of each launch moved together.
struct Shifts {
  std::vector<double> of_all;  // By launch. Empty if there are few witnesses.
  // By row, then launch: the same without that row. Empty for other rows.
  std::vector<std::vector<double>> of_others;
};

Shifts FindShifts(std::vector<Witness> witnesses, size_t rows,
                  size_t launches) {
  Shifts shifts = {.of_others = std::vector<std::vector<double>>(rows)};
  if (witnesses.size() < kLeastOperatorsForShift) return shifts;
  shifts.of_all.assign(launches, std::numeric_limits<double>::quiet_NaN());
  std::vector<Weighted> votes;
  for (size_t launch = 0; launch < launches; ++launch) {
    votes.clear();
    for (const Witness& witness : witnesses) {
      const double residual = witness.residuals[launch];
      if (!std::isnan(residual)) votes.push_back({residual, witness.weight});
    }
    std::vector<double> others(votes.size(), 0);
    if (votes.size() >= kLeastOperatorsForShift) {
      shifts.of_all[launch] = WeightedMedian(votes);
      others = WeightedMediansOfOthers(votes);
    }
    // Each residual has served, and its place takes the shift.
    auto next = others.begin();
    for (Witness& witness : witnesses) {
      double& residual = witness.residuals[launch];
      if (!std::isnan(residual)) residual = *next++;
    }
  }
  for (Witness& witness : witnesses) {
    shifts.of_others[witness.row] = std::move(witness.residuals);
  }
  return shifts;
}

// Whether the times as measured bear out a change that shows once `shift` is
// taken out. If the others clearly went the opposite way, an operator that
// stood still stands out too, so it must then pass the test as measured.
bool BorneOut(const Evidence& measured, const Difference& shift, bool slower,
              const Margin& margin) {
  const bool opposed =
      shift.testable() &&
      (slower ? shift.PValueBelow(0) : shift.PValueAbove(0)) < kAlpha / 2;
  if (opposed) {
    return measured.VerdictAt(margin, kAlpha / 10) ==
           (slower ? v1::VERDICT_REGRESSED : v1::VERDICT_IMPROVED);
  }
  const double estimate = measured.difference.estimate();
  return slower ? estimate > margin.high : estimate < margin.low;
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

Blame::Blame(const CompareOptions& options, v1::CompareResponse* answer)
    : options_(options), margin_(options.margin), answer_(*answer) {}

void Blame::AddCell(int cell, const Lineup& lineup) {
  v1::CellComparison& result = *answer_.mutable_cells(cell);
  OperatorTable table = TabulateOperators(lineup);
  for (v1::ProgramChange& change : table.changes) {
    change.set_cell(cell);
    *answer_.add_program_changes() = std::move(change);
  }
  // Only what runs on the cell's clock feels the device's speed alike.
  const auto shares_shift = [&](const OperatorRow& row) {
    return row.base->on_host && row.head->on_host &&
           row.head->unit == result.unit();
  };

  const size_t first = suspects_.size();
  std::vector<Witness> witnesses;
  for (size_t i = 0; i < table.rows.size(); ++i) {
    const OperatorRow& row = table.rows[i];
    const Difference measured = lineup.Estimate(row.logs);
    const double tick = std::max(row.base->resolution, row.head->resolution);
    const double fewest =
        std::exp(std::min(measured.base, measured.head)) / tick;
    const double most = std::exp(std::max(measured.base, measured.head)) / tick;
    Suspect& suspect = suspects_.emplace_back(Suspect{
        .base = row.base,
        .head = row.head,
        .cell = cell,
        .measured = measured,
        .own = {measured, std::log1p(1 / fewest), options_.deterministic},
        .below_resolution = most < kFewTicks});
    suspect.tested = !suspect.below_resolution && suspect.own.sufficient();
    if (!suspect.tested || options_.deterministic || fewest < kFewTicks ||
        !shares_shift(row)) {
      continue;
    }
    const double error =
        std::hypot(measured.standard_error, suspect.own.rounding, kLeastError);
    witnesses.push_back({i, 1 / (error * error),
                         Residuals(lineup, row.logs,
                                   result.pairing() != v1::PAIRING_UNPAIRED)});
  }

  const Shifts shifts =
      FindShifts(std::move(witnesses), table.rows.size(), lineup.size());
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
    suspect.p_value = suspect.own.PValue(margin_);
    suspect.moved_as_measured =
        suspect.p_value <= kAlpha &&
        BorneOut(measured, shift, suspect.own.difference.estimate() > 0,
                 margin_);
  }
}

void Blame::Finish() {
  std::vector<double> p_values;
  for (const Suspect& suspect : suspects_) {
    // One that is not borne out must not lower the bar for the rest.
    if (suspect.tested) {
      p_values.push_back(suspect.moved_as_measured ? suspect.p_value : 1);
    }
  }
  const std::vector<bool> found = BenjaminiHochberg(p_values, kAlpha);
  auto next = found.begin();
  for (const Suspect& suspect : suspects_) {
    bool blamed = false;
    if (suspect.tested) blamed = *next++;
    if (blamed || options_.all_operators) List(suspect, blamed);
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
  } else if (low >= margin_.low && high <= margin_.high) {
    op.set_verdict(v1::VERDICT_UNCHANGED);
  }
}

}  // namespace fleetprof
