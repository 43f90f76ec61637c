#include "analysis/measure/summary.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/measure/readings.h"

namespace fleetprof {

void SummarizeMetrics(const RunSamples& samples, v1::Run* run) {
  struct Pool {
    const RunSamples::Group* group = nullptr;
    const RunSamples::Readings* first = nullptr;
    std::vector<double> values;
  };
  // In order of first appearance.
  std::vector<Pool> pools;
  std::map<std::tuple<absl::string_view, uint64_t, bool, absl::string_view,
                      bool, uint32_t, absl::string_view>,
           size_t>
      positions;
  for (const RunSamples::Group& group : samples.groups()) {
    for (const RunSamples::Readings& readings : group.readings()) {
      if (readings.values().empty()) continue;
      const auto [position, added] = positions.try_emplace(
          {group.method(), group.trunk(), group.reported(), readings.quantity(),
           readings.aggregate(), readings.unit(), readings.unit_name()},
          pools.size());
      if (added) pools.push_back({&group, &readings});
      std::vector<double>& values = pools[position->second].values;
      values.insert(values.end(), readings.values().begin(),
                    readings.values().end());
    }
  }
  run->clear_metrics();
  for (auto& [group, first, values] : pools) {
    std::ranges::sort(values);
    const MetricKind kind = KindOf(*first);
    for (const Metric& metric :
         MetricsOf(first->quantity(), first->aggregate())) {
      v1::MetricSummary& summary = *run->add_metrics();
      summary.set_name(std::string(metric.name));
      summary.set_method(group->method());
      SetKind(kind, &summary);
      summary.set_count(values.size());
      summary.set_p50(StatisticOf(values, metric));
      summary.set_reported(group->reported());
    }
  }
}

}  // namespace fleetprof
