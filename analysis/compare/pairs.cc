#include "analysis/compare/pairs.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "analysis/judge/judge.h"

namespace fleetprof {
namespace {

constexpr size_t kMostPairs = 2000;

// The one that decided or, if failures did, the first that both sides have.
const v1::MetricComparison* MetricToShow(const v1::CellComparison& cell) {
  const auto* deciding = FindComparison(cell, cell.deciding_metric());
  if (deciding != nullptr && deciding->has_change()) return deciding;
  const auto first =
      std::ranges::find_if(cell.metrics(), &v1::MetricComparison::has_change);
  return first == cell.metrics().end() ? nullptr : &*first;
}

}  // namespace

void DescribePairs(const Lineup& lineup, v1::CellComparison* cell) {
  const v1::MetricComparison* const metric = MetricToShow(*cell);
  if (metric == nullptr || lineup.pairs().empty()) return;
  cell->set_paired_metric(metric->name());
  const bool exact = metric->has_low() && metric->low() == metric->high();
  const Axis axis = lineup.AxisOf(metric->name());
  const std::vector<double> places = lineup.Places(metric->name(), axis);
  auto pairs = lineup.pairs();
  std::erase_if(pairs, [&](const auto& pair) {
    return std::isnan(places[pair.first] + places[pair.second]);
  });
  std::ranges::sort(pairs);  // A side's launches are oldest first.
  Moments bases;
  Moments differences;
  for (const auto& [base, head] : pairs) {
    bases.Add(places[base]);
    differences.Add(places[head] - places[base]);
    if (pairs.size() - bases.count() >= kMostPairs) continue;
    Difference so_far = EstimatePairs(bases, differences);
    so_far.sequential = lineup.sequential();
    const v1::Change known = Evidence::Of(so_far, axis, exact).ToChange({});
    v1::LaunchPair& pair = *cell->add_pairs();
    pair.set_device(lineup[head].launch().device);
    pair.set_base_run_id(lineup[base].launch().run_id);
    pair.set_head_run_id(lineup[head].launch().run_id);
    pair.set_change(axis.ChangeAt(places[head] - places[base]));
    pair.set_estimate(known.change());
    if (!known.has_high() || !std::isfinite(known.high())) continue;
    pair.set_low(known.low());
    pair.set_high(known.high());
  }
}

}  // namespace fleetprof
