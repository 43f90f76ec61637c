#include "analysis/measure/readings.h"

#include <numeric>

#include "analysis/quantile.h"

namespace fleetprof {

MetricKind KindOf(const RunSamples::Readings& readings) {
  return {static_cast<v1::Unit>(readings.unit()), readings.unit_name(),
          static_cast<Better>(readings.better())};
}

std::vector<Metric> MetricsOf(absl::string_view quantity, bool aggregate) {
  std::vector<Metric> metrics;
  for (const Metric& metric : Metrics()) {
    if (!aggregate && metric.statistic_of == quantity)
      metrics.push_back(metric);
  }
  const Metric* const own = FindMetric(quantity);
  const bool peak =
      own != nullptr && own->statistic == Metric::Statistic::kMaximum;
  metrics.insert(metrics.begin(), peak ? *own : Metric{.name = quantity});
  return metrics;
}

double StatisticOf(absl::Span<const double> sorted, const Metric& metric) {
  if (metric.statistic == Metric::Statistic::kMaximum) return sorted.back();
  if (metric.statistic == Metric::Statistic::kMean) {
    return std::accumulate(sorted.begin(), sorted.end(), 0.0) /
           static_cast<double>(sorted.size());
  }
  return Quantile(sorted,
                  metric.statistic == Metric::Statistic::kP90 ? 0.9 : 0.5);
}

}  // namespace fleetprof
