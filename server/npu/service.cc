#include "server/npu/service.h"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "analysis/npu/summary.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/registry.h"
#include "server/metrics/series_cap.h"

namespace fleetprof {
namespace {

using SeriesLabels = SeriesCap::SeriesLabels;

constexpr size_t kMaxNpuSeries = 2000;

// One metric, with a bound on its series.
template <typename Kind>
class Metric {
 public:
  Metric(prometheus::Registry& registry, const std::string& name,
         const std::string& help)
      : family_(prometheus::detail::Builder<Kind>()
                    .Name("fleetprof_npu_" + name)
                    .Help(help)
                    .Register(registry)) {}

  Kind& Series(SeriesLabels labels, SeriesLabels more = {}) {
    labels.merge(more);
    return family_.Add(cap_.Admit(std::move(labels)));
  }

 private:
  prometheus::Family<Kind>& family_;
  SeriesCap cap_{kMaxNpuSeries};
};

// Safe to call from any thread.
class NpuMetrics {
 public:
  const std::shared_ptr<prometheus::Registry>& registry() { return registry_; }

  void Count(const SeriesLabels& labels, const v1::NpuSummary& summary) {
    cycles_.Series(labels).Increment(summary.cycles());
    if (summary.has_jobs()) jobs_.Series(labels).Increment(summary.jobs());
    if (const std::optional<CycleShare> active = ActiveCycles(summary)) {
      active_cycles_.Series(labels).Increment(active->part);
      utilization_.Series(labels).Set(summary.utilization());
    }
    if (const std::optional<CycleShare> mac = MacActiveCycles(summary)) {
      mac_cycles_.Series(labels).Increment(mac->part);
      mac_activity_.Series(labels).Set(summary.mac_activity());
    }
    for (const v1::NpuTraffic& traffic : summary.traffic()) {
      if (!traffic.has_bytes()) continue;
      bytes_
          .Series(labels, {{"port", traffic.port()},
                           {"direction", traffic.direction()}})
          .Increment(traffic.bytes());
    }
    for (const v1::NpuEvent& event : summary.events()) {
      events_.Series(labels, {{"event", event.name()}})
          .Increment(event.count());
    }
  }

 private:
  using Total = Metric<prometheus::Counter>;
  using Latest = Metric<prometheus::Gauge>;

  std::shared_ptr<prometheus::Registry> registry_ =
      std::make_shared<prometheus::Registry>();
  Total jobs_{*registry_, "jobs_total", "Ethos-U jobs."};
  Total cycles_{*registry_, "cycles_total", "Ethos-U cycles."};
  Total active_cycles_{*registry_, "active_cycles_total",
                       "Cycles in which the NPU was active."};
  Total mac_cycles_{*registry_, "mac_active_cycles_total",
                    "Cycles in which the MAC unit was active."};
  Total bytes_{*registry_, "moved_bytes_total",
               "Data beats on a memory port times the port's width."};
  Total events_{*registry_, "events_total", "Events that the PMU counted."};
  Latest utilization_{*registry_, "utilization_ratio",
                      "The share of active cycles in the latest run."};
  Latest mac_activity_{*registry_, "mac_activity_ratio",
                       "The share of MAC-active cycles in the latest run."};
};

}  // namespace

void AddNpuService(Services& services) {
  const auto metrics = std::make_shared<NpuMetrics>();
  services.metrics.push_back(metrics->registry());
  services.observers.emplace_back(
      [metrics](const LoadedRun& loaded,
                const RunSamples&) -> std::function<void()> {
        std::optional<v1::NpuSummary> summary =
            SummarizeNpu(loaded.trace, loaded.run.context().npu());
        if (!summary) return nullptr;
        return [metrics, labels = SeriesLabelsOf(loaded.run.labels()),
                summary = *std::move(summary)] {
          metrics->Count(labels, summary);
        };
      });
}

}  // namespace fleetprof
