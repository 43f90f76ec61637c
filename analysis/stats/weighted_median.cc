#include "analysis/stats/weighted_median.h"

#include <algorithm>
#include <utility>

namespace fleetprof {
namespace {

// Sums of equal weights may differ by rounding and still be a tie.
constexpr double kTieTolerance = 1e-12;

}  // namespace

double WeightedMedian(std::vector<Weighted> values) {
  std::sort(values.begin(), values.end(),
            [](const auto& a, const auto& b) { return a.value < b.value; });
  double half = 0;
  for (const Weighted& value : values) half += value.weight / 2;
  double below = 0;
  for (size_t i = 0; i + 1 < values.size(); ++i) {
    below += values[i].weight;
    if (below > half * (1 + kTieTolerance)) return values[i].value;
    if (below >= half * (1 - kTieTolerance)) {
      return (values[i].value + values[i + 1].value) / 2;
    }
  }
  return values.back().value;
}

std::vector<double> WeightedMediansOfOthers(absl::Span<const Weighted> values) {
  const size_t count = values.size();
  std::vector<std::pair<double, size_t>> sorted(count);
  for (size_t i = 0; i < count; ++i) sorted[i] = {values[i].value, i};
  std::sort(sorted.begin(), sorted.end());
  std::vector<double> through(count);  // The weight up to and with each.
  double total = 0;
  for (size_t i = 0; i < count; ++i) {
    through[i] = total += values[sorted[i].second].weight;
  }

  std::vector<double> medians(count);
  for (size_t skipped = 0; skipped < count; ++skipped) {
    const double own = values[sorted[skipped].second].weight;
    // The first other value with at least `weight` of the others through it.
    const auto reaching = [&](double weight) {
      const auto gap = through.begin() + static_cast<ptrdiff_t>(skipped);
      auto at = std::lower_bound(through.begin(), gap, weight);
      if (at == gap) {
        at = std::lower_bound(gap + 1, through.end(), weight + own);
      }
      const size_t last = skipped + 1 == count ? count - 2 : count - 1;
      return sorted[std::min<size_t>(at - through.begin(), last)].first;
    };
    const double half = (total - own) / 2;
    const double slack = total * kTieTolerance;
    medians[sorted[skipped].second] =
        (reaching(half - slack) + reaching(half + slack)) / 2;
  }
  return medians;
}

}  // namespace fleetprof
