#include "analysis/stats/multiple_tests.h"

#include <algorithm>
#include <numeric>

namespace fleetprof {
namespace {

std::vector<size_t> SmallestFirst(absl::Span<const double> values) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return values[a] < values[b]; });
  return order;
}

}  // namespace

std::vector<double> HolmLevels(absl::Span<const double> p_values,
                               double alpha) {
  std::vector<double> levels(p_values.size());
  size_t open = p_values.size();
  for (const size_t test : SmallestFirst(p_values)) {
    levels[test] = alpha / static_cast<double>(open);
    // Once a test fails, the level stays, and so all later ones fail too.
    if (p_values[test] < levels[test]) --open;
  }
  return levels;
}

std::vector<bool> BenjaminiHochberg(absl::Span<const double> p_values,
                                    double rate) {
  const std::vector<size_t> order = SmallestFirst(p_values);
  const double step = rate / static_cast<double>(order.size());
  size_t count = order.size();
  while (count > 0 &&
         p_values[order[count - 1]] > step * static_cast<double>(count)) {
    --count;
  }
  std::vector<bool> found(order.size());
  for (size_t i = 0; i < count; ++i) found[order[i]] = true;
  return found;
}

}  // namespace fleetprof
