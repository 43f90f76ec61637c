#include "analysis/quantile.h"

#include <algorithm>

namespace fleetprof {

double Quantile(absl::Span<const double> sorted, double q) {
  const double position = q * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  if (below + 1 >= sorted.size()) return sorted.back();
  return sorted[below] + (position - static_cast<double>(below)) *
                             (sorted[below + 1] - sorted[below]);
}

double Median(std::vector<double> values) { return MedianInPlace(values); }

double MedianInPlace(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return (*std::max_element(values.begin(), middle) + *middle) / 2;
}

}  // namespace fleetprof
