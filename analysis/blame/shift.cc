#include "analysis/blame/shift.h"

#include <cmath>
#include <limits>

#include "analysis/stats/weighted_median.h"

namespace fleetprof {
namespace {

// With fewer operators, one that moved would pass for a shift of all.
constexpr size_t kLeastWitnesses = 5;

// How far each launch is from the operator's usual time on its side. Leaving
// its change in would let many changed operators drag every launch's median.
std::vector<double> Residuals(const Lineup& lineup, const Witness& witness,
                              bool paired) {
  std::vector<double> residuals(witness.logs.begin(), witness.logs.end());
  std::vector<Moments> usual(lineup.device_count());
  const auto group = [&](size_t i) { return paired ? lineup[i].device : 0; };
  for (size_t i = 0; i < residuals.size(); ++i) {
    if (!lineup[i].in_base) residuals[i] -= witness.change;
    if (!std::isnan(residuals[i])) usual[group(i)].Add(residuals[i]);
  }
  for (size_t i = 0; i < residuals.size(); ++i) {
    residuals[i] -= usual[group(i)].mean();
  }
  return residuals;
}

}  // namespace

Shifts FindShifts(const Lineup& lineup, absl::Span<const Witness> witnesses,
                  size_t rows, bool paired) {
  Shifts shifts = {.of_others = std::vector<std::vector<double>>(rows)};
  if (witnesses.size() < kLeastWitnesses) return shifts;
  std::vector<Weighted> votes;
  for (const Witness& witness : witnesses) {
    // Each residual is replaced by its shift once it has been counted.
    shifts.of_others[witness.row] = Residuals(lineup, witness, paired);
    votes.push_back({witness.change, witness.weight});
  }
  const double change_of_all = WeightedMedian(votes);
  const std::vector<double> change_of_others = WeightedMediansOfOthers(votes);

  shifts.of_all.assign(lineup.size(), std::numeric_limits<double>::quiet_NaN());
  for (size_t launch = 0; launch < lineup.size(); ++launch) {
    const bool in_head = !lineup[launch].in_base;
    votes.clear();
    for (const Witness& witness : witnesses) {
      const double residual = shifts.of_others[witness.row][launch];
      if (!std::isnan(residual)) votes.push_back({residual, witness.weight});
    }
    std::vector<double> others(votes.size(), 0);
    if (votes.size() >= kLeastWitnesses) {
      shifts.of_all[launch] =
          WeightedMedian(votes) + (in_head ? change_of_all : 0);
      others = WeightedMediansOfOthers(votes);
    }
    auto next = others.begin();
    for (size_t i = 0; i < witnesses.size(); ++i) {
      double& shift = shifts.of_others[witnesses[i].row][launch];
      if (std::isnan(shift)) continue;
      shift = *next++ + (in_head ? change_of_others[i] : 0);
    }
  }
  return shifts;
}

}  // namespace fleetprof
