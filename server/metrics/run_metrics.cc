#include "server/metrics/run_metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/block_groups.h"
#include "base/text.h"
#include "schema/clock.h"
#include "server/metrics/series_cap.h"

namespace fleetprof {
namespace {

using SeriesLabels = SeriesCap::SeriesLabels;
using NameAndPhase = std::pair<std::string, v1::Phase>;

constexpr size_t kMaxHistograms = 1000;
constexpr size_t kMaxCounters = 10'000;
constexpr size_t kMaxFoundSeries = 50'000;
constexpr size_t kMaxOperatorCharacters = 100;

// Eight a decade, from 10 microseconds to 100 seconds.
std::vector<double> LatencyBuckets() {
  std::vector<double> bounds;
  for (int exponent = -6; exponent <= 0; ++exponent) {
    for (const double step : {10, 13, 18, 24, 32, 42, 56, 75}) {
      bounds.push_back(step / std::pow(10, -exponent));
    }
  }
  bounds.push_back(100);
  return bounds;
}

// What one run adds, all in seconds.
struct Contribution {
  SeriesLabels labels;
  bool traced = false;
  bool failed = false;
  std::map<NameAndPhase, std::vector<double>> durations;
  std::map<NameAndPhase, double> operator_times;
};

// Seconds for each raw unit of the event, or 0 if it is not a time.
double SecondsPerUnit(const LoadedRun& loaded, uint32_t key) {
  const Layout& layout = *loaded.trace.layout;
  const Scale scale =
      ScaleOf(layout.keys[key].unit, layout, loaded.run.context().clock());
  return scale.unit == v1::UNIT_NANOSECONDS ? scale.factor * 1e-9 : 0;
}

void AddOperatorTimes(const LoadedRun& loaded, v1::Phase phase,
                      const std::vector<double>& raw, Contribution* result) {
  absl::flat_hash_map<absl::string_view, double> by_type;
  for (size_t i = 0; i < raw.size(); ++i) {
    const Operator& op = loaded.index->operators[i];
    const double seconds = raw[i] * SecondsPerUnit(loaded, op.key);
    if (!op.on_host || seconds == 0) continue;
    // A delegate's number for an operator says nothing about its type.
    const bool numbered =
        loaded.trace.layout->keys[op.key].delegate_id == DelegateId::kInteger;
    by_type[numbered ? absl::string_view("DELEGATE_CALL") : op.type] += seconds;
  }
  for (const auto& [type, seconds] : by_type) {
    result->operator_times[{Shorten(type, kMaxOperatorCharacters), phase}] +=
        seconds;
  }
}

Contribution ContributionOf(const LoadedRun& loaded) {
  const v1::Run& run = loaded.run;
  const Layout& layout = *loaded.trace.layout;
  Contribution result = {.labels = SeriesLabelsOf(run.labels()),
                         .traced = run.traced(),
                         .failed = run.failure_count() > 0};
  std::map<v1::Phase, std::vector<double>> operators;
  std::vector<uint64_t> self;
  for (const BlockGroup& group : GroupBlocks(loaded.view()).groups) {
    if (group.unit != v1::UNIT_NANOSECONDS) continue;
    // Programs that share a dump and a method are kept apart by their events.
    std::vector<double>& seconds = result.durations[{
        group.ambiguous ? absl::StrCat(group.method, "#", group.signature)
                        : std::string(group.method),
        group.phase}];
    for (const double time : group.times) seconds.push_back(time * 1e-9);
    if (group.phase == v1::PHASE_LOAD) continue;
    std::vector<double>& sums = operators[group.phase];
    sums.resize(loaded.index->operators.size());
    for (const uint32_t at : group.blocks) {
      const Block& block = layout.blocks[at];
      const ShapeIndex& shape = loaded.index->shapes[block.shape];
      OperatorSelfTimes(shape, &loaded.trace.durations[block.first_span],
                        &self);
      for (size_t j = 0; j < self.size(); ++j) {
        sums[shape.occurrences[j].op] += static_cast<double>(self[j]);
      }
    }
  }
  for (const auto& [phase, sums] : operators) {
    AddOperatorTimes(loaded, phase, sums, &result);
  }
  return result;
}

class RunMetrics : public prometheus::Collectable {
 public:
  std::vector<prometheus::MetricFamily> Collect() const override {
    return registry_.Collect();
  }

  void Add(const Contribution& run) ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    if (found_ > kMaxFoundSeries) {
      sources_.clear();
      found_ = 0;
    }
    Source& source = sources_[{run.labels, run.traced}];
    if (source.runs == nullptr) {
      const SeriesLabels counted = run_cap_.Admit(run.labels);
      source.runs = &runs_.Add(counted);
      source.failures = &failures_.Add(counted);
      ++found_;
    }
    source.runs->Increment();
    source.failures->Increment(run.failed ? 1 : 0);
    for (const auto& [key, values] : run.durations) {
      prometheus::Histogram*& histogram = source.durations[key];
      if (histogram == nullptr) {
        histogram = &HistogramOf(run, key.first, key.second);
        ++found_;
      }
      for (const double value : values) histogram->Observe(value);
    }
    for (const auto& [key, seconds] : run.operator_times) {
      prometheus::Counter*& counter = source.operators[key];
      if (counter == nullptr) {
        counter = &CounterOf(run, key.first, key.second);
        ++found_;
      }
      counter->Increment(seconds);
    }
  }

 private:
  // The series of runs with equal labels. The library is slow to find one.
  struct Source {
    prometheus::Counter* runs = nullptr;
    prometheus::Counter* failures = nullptr;
    absl::flat_hash_map<NameAndPhase, prometheus::Histogram*> durations;
    absl::flat_hash_map<NameAndPhase, prometheus::Counter*> operators;
  };

  prometheus::Counter& CounterOf(const Contribution& run,
                                 const std::string& type, v1::Phase phase) {
    SeriesLabels labels = run.labels;
    labels["operator"] = type;
    labels = operator_cap_.Admit(std::move(labels));
    labels["phase"] = PhaseName(phase);
    return operators_.Add(labels);
  }

  prometheus::Histogram& HistogramOf(const Contribution& run,
                                     const std::string& method,
                                     v1::Phase phase) {
    SeriesLabels labels = run.labels;
    labels["method"] = method;
    labels = histogram_cap_.Admit(std::move(labels));
    if (phase == v1::PHASE_LOAD) return loads_.Add(labels, buckets_);
    // These stay apart in the overflow series too.
    labels["phase"] = PhaseName(phase);
    labels["traced"] = run.traced ? "true" : "false";
    return inferences_.Add(labels, buckets_);
  }

  absl::Mutex mu_;
  absl::flat_hash_map<std::pair<SeriesLabels, bool>, Source> sources_
      ABSL_GUARDED_BY(mu_);
  size_t found_ ABSL_GUARDED_BY(mu_) = 0;
  const std::vector<double> buckets_ = LatencyBuckets();
  prometheus::Registry registry_;
  SeriesCap run_cap_{kMaxCounters};
  SeriesCap operator_cap_{kMaxCounters};
  SeriesCap histogram_cap_{kMaxHistograms};
  prometheus::Family<prometheus::Histogram>& inferences_ =
      prometheus::BuildHistogram()
          .Name("fleetprof_inference_duration_seconds")
          .Help("Durations of inferences that finished.")
          .Register(registry_);
  prometheus::Family<prometheus::Histogram>& loads_ =
      prometheus::BuildHistogram()
          .Name("fleetprof_load_duration_seconds")
          .Help("Durations of loading a method.")
          .Register(registry_);
  prometheus::Family<prometheus::Counter>& operators_ =
      prometheus::BuildCounter()
          .Name("fleetprof_operator_time_seconds_total")
          .Help("Self time by type of operator.")
          .Register(registry_);
  prometheus::Family<prometheus::Counter>& runs_ =
      prometheus::BuildCounter()
          .Name("fleetprof_runs_total")
          .Help("Runs stored, failed ones too.")
          .Register(registry_);
  prometheus::Family<prometheus::Counter>& failures_ =
      prometheus::BuildCounter()
          .Name("fleetprof_failed_runs_total")
          .Help("Runs in which a load or an inference failed.")
          .Register(registry_);
};

}  // namespace

void AddRunMetrics(Services& services) {
  const auto metrics = std::make_shared<RunMetrics>();
  services.metrics.push_back(metrics);
  services.observers.emplace_back(
      [metrics](const LoadedRun& loaded, const RunSamples&) {
        return [metrics, run = ContributionOf(loaded)] { metrics->Add(run); };
      });
}

}  // namespace fleetprof
