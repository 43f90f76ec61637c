#include "server/metrics/server_metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include "absl/time/clock.h"
#include "server/admin/retention.h"
#include "server/metrics/series_cap.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxDeviceSeries = 10'000;

prometheus::Family<prometheus::Gauge>& Gauges(prometheus::Registry& registry,
                                              const char* name,
                                              const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

prometheus::Family<prometheus::Counter>& Counters(
    prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

void DescribeDevices(const std::vector<v1::DeviceContact>& devices,
                     prometheus::Registry& registry) {
  auto& seen = Gauges(registry, "fleetprof_device_last_seen_timestamp_seconds",
                      "When the device's latest run or heartbeat arrived.");
  auto& runs = Gauges(registry, "fleetprof_device_spool_runs",
                      "Runs waiting in the device's spool.");
  auto& bytes = Gauges(registry, "fleetprof_device_spool_bytes",
                       "Bytes waiting in the device's spool.");
  auto& dropped = Counters(registry, "fleetprof_device_dropped_runs_total",
                           "Runs that met a full queue or spool.");
  SeriesCap cap(kMaxDeviceSeries);
  for (const v1::DeviceContact& device : devices) {
    if (device.retired()) continue;
    const auto labels = cap.Admit(
        {{"device", device.device()}, {"device_type", device.device_type()}});
    prometheus::Gauge& last_seen = seen.Add(labels);
    last_seen.Set(std::max(last_seen.Value(),
                           static_cast<double>(device.last_seen().seconds())));
    if (!device.has_heartbeat()) continue;
    const v1::HeartbeatRequest& heartbeat = device.heartbeat();
    runs.Add(labels).Increment(heartbeat.spool_runs());
    bytes.Add(labels).Increment(static_cast<double>(heartbeat.spool_bytes()));
    dropped.Add(labels).Increment(
        static_cast<double>(heartbeat.dropped_runs()));
  }
}

class StoreMetrics : public prometheus::Collectable {
 public:
  explicit StoreMetrics(Store& store) : store_(store) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    prometheus::Registry registry;
    const auto set = [&](const char* name, const char* help, uint64_t value) {
      Gauges(registry, name, help).Add({}).Set(static_cast<double>(value));
    };
    set("fleetprof_start_time_seconds",
        "When the server started, and its counters with it.",
        absl::ToUnixSeconds(started_));
    const StoreSize size = store_.Size();
    set("fleetprof_store_database_bytes", "The database with its log.",
        size.database_bytes);
    set("fleetprof_store_artifact_bytes",
        "All artifacts, and whatever else is in a bucket.",
        size.artifact_bytes);
    if (size.total_disk_bytes > 0) {
      set("fleetprof_store_disk_free_bytes", "Free space on the store's disk.",
          size.free_disk_bytes);
      set("fleetprof_store_disk_size_bytes", "The size of the store's disk.",
          size.total_disk_bytes);
    }
    set("fleetprof_store_writable", "1 unless the store's writes fail.",
        store_.Health().ok() ? 1 : 0);
    if (const auto devices = store_.Devices(); devices.ok()) {
      DescribeDevices(*devices, registry);
    }
    return registry.Collect();
  }

 private:
  Store& store_;
  const absl::Time started_ = absl::Now();
};

}  // namespace

struct IngestMetrics::Series {
  std::shared_ptr<prometheus::Registry> registry =
      std::make_shared<prometheus::Registry>();
  std::vector<prometheus::Counter*> runs;  // By Result.
  prometheus::Counter& bytes =
      Counters(*registry, "fleetprof_ingest_bytes_total",
               "Payload bytes of accepted runs.")
          .Add({});
  prometheus::Histogram& commits =
      prometheus::BuildHistogram()
          .Name("fleetprof_ingest_commit_duration_seconds")
          .Help("How long a transaction took, with its sync.")
          .Register(*registry)
          .Add({}, std::vector{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                               0.1, 0.25, 0.5, 1.0, 2.5, 10.0});
};

IngestMetrics::IngestMetrics() : series_(std::make_unique<Series>()) {
  auto& runs = Counters(*series_->registry, "fleetprof_ingest_runs_total",
                        "Pushed runs, by what became of them.");
  for (const char* result : {"accepted", "duplicate", "refused", "error"}) {
    series_->runs.push_back(&runs.Add({{"result", result}}));
  }
}

IngestMetrics::~IngestMetrics() = default;

void IngestMetrics::CountRun(Result result, size_t payload_bytes) {
  series_->runs[static_cast<size_t>(result)]->Increment();
  if (result != Result::kAccepted) return;
  series_->bytes.Increment(static_cast<double>(payload_bytes));
}

void IngestMetrics::ObserveCommit(absl::Duration duration) {
  series_->commits.Observe(absl::ToDoubleSeconds(duration));
}

std::shared_ptr<prometheus::Collectable> IngestMetrics::collectable() const {
  return series_->registry;
}

struct RetentionMetrics::Series {
  std::shared_ptr<prometheus::Registry> registry =
      std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Counter>& runs = Counters(
      *registry, "fleetprof_retention_deleted_runs_total",
      "Runs that retention deleted, by the limit that they were past.");
  prometheus::Counter& by_age = runs.Add({{"reason", "age"}});
  prometheus::Counter& by_size = runs.Add({{"reason", "size"}});
  prometheus::Counter& artifacts =
      Counters(*registry, "fleetprof_retention_deleted_artifacts_total",
               "Files that no run used, and that retention deleted for space.")
          .Add({});
  prometheus::Gauge& excess =
      Gauges(*registry, "fleetprof_retention_excess_bytes",
             "How far the last pass had to leave the store past its size.")
          .Add({});
};

RetentionMetrics::RetentionMetrics() : series_(std::make_unique<Series>()) {}

RetentionMetrics::~RetentionMetrics() = default;

void RetentionMetrics::Count(const RetentionPass& pass) {
  series_->by_age.Increment(static_cast<double>(pass.runs_by_age));
  series_->by_size.Increment(static_cast<double>(pass.runs_by_size));
  series_->artifacts.Increment(static_cast<double>(pass.unused_artifacts));
  if (pass.status.ok())
    series_->excess.Set(static_cast<double>(pass.excess_bytes));
}

std::shared_ptr<prometheus::Collectable> RetentionMetrics::collectable() const {
  return series_->registry;
}

void AddStoreMetrics(Services& services) {
  services.metrics.push_back(std::make_shared<StoreMetrics>(services.store));
}

std::string Scrape(const Services& services) {
  std::vector<prometheus::MetricFamily> families;
  for (const auto& collectable : services.metrics) {
    std::vector<prometheus::MetricFamily> more = collectable->Collect();
    std::move(more.begin(), more.end(), std::back_inserter(families));
  }
  const prometheus::TextSerializer text;
  return static_cast<const prometheus::Serializer&>(text).Serialize(families);
}

}  // namespace fleetprof
