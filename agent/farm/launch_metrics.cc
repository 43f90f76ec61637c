#include "agent/farm/launch_metrics.h"

#include <algorithm>

namespace fleetprof {
namespace {

constexpr char kPeakMemory[] = "peak_memory";
constexpr char kEnergy[] = "energy";

bool Reports(const GatheredRun& run, const char* name) {
  return run.metrics.contains(name) ||
         std::ranges::any_of(
             run.submission.run.context().metrics(),
             [&](const auto& metric) { return metric.name() == name; });
}

void Set(const char* name, double value, const char* unit, GatheredRun* run) {
  auto& metrics = *run->submission.run.mutable_context()->mutable_metrics();
  metrics.erase(
      std::remove_if(metrics.begin(), metrics.end(),
                     [&](const auto& metric) { return metric.name() == name; }),
      metrics.end());
  v1::MetricValues& metric = *metrics.Add();
  metric.set_name(name);
  metric.add_values(value);
  metric.set_unit(unit);
}

}  // namespace

void AddLaunchMetrics(const ExecutionResult& measured,
                      std::vector<GatheredRun>* runs) {
  const auto first = std::ranges::find_if(*runs, &GatheredRun::readable);
  if (first == runs->end()) return;
  const auto any_reports = [&](const char* name) {
    return std::ranges::any_of(
        *runs, [&](const GatheredRun& run) { return Reports(run, name); });
  };
  if (measured.peak_memory_bytes && !any_reports(kPeakMemory)) {
    Set(kPeakMemory, *measured.peak_memory_bytes, "bytes", &*first);
  }
  if (!measured.joules) return;
  // A context's figure takes the place of its payload's.
  const bool reported = any_reports(kEnergy);
  for (GatheredRun& run : *runs) {
    if (reported ? Reports(run, kEnergy) : &run == &*first) {
      Set(kEnergy, *measured.joules, "J", &run);
    }
  }
}

}  // namespace fleetprof
