#ifndef FLEETPROF_TESTS_ANALYSIS_JUDGE_MADE_LAUNCHES_H_
#define FLEETPROF_TESTS_ANALYSIS_JUDGE_MADE_LAUNCHES_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/judge/judge.h"
#include "analysis/measure/collector.h"
#include "analysis/policy/parse.h"
#include "schema/metrics/table.h"
#include "schema/pairs.h"

// Launches whose readings a test chooses.
namespace fleetprof::testing {

struct MadeLaunch {
  // In each metric's own unit. With none it crashed.
  std::map<std::string, std::vector<double>> readings;
  std::map<std::string, std::string> labels;
  int64_t minute = -1;  // Of the device's clock, if it is known.
  bool wrong = false;
};

inline LaunchSet Collect(const std::vector<MadeLaunch>& launches) {
  LaunchCollector collector;
  for (const MadeLaunch& made : launches) {
    v1::Run run;
    run.mutable_labels()->insert(made.labels.begin(), made.labels.end());
    if (made.minute >= 0) {
      run.mutable_context()->mutable_device_time()->set_seconds(made.minute *
                                                                60);
    }
    RunSamples samples;
    if (made.wrong) samples.set_check(v1::Outcome::CHECK_FAILED);
    if (made.readings.empty()) samples.add_failures();
    RunSamples::Group& group = *samples.add_groups();
    group.set_clock_unit(v1::UNIT_NANOSECONDS);
    for (const auto& [quantity, values] : made.readings) {
      RunSamples::Readings& readings = *group.add_readings();
      readings.set_quantity(quantity);
      const Metric* const known = FindMetric(quantity);
      const Metric metric =
          known == nullptr ? Metric{.unit = v1::UNIT_COUNT} : *known;
      readings.set_unit(metric.unit);
      readings.set_better(static_cast<uint32_t>(metric.better));
      readings.set_tick(IsDuration(quantity) ? 1 : 0);
      readings.mutable_values()->Add(values.begin(), values.end());
    }
    collector.Add(run, samples);
  }
  return std::move(collector).Finish();
}

// One steady latency, or a crash for 0.
inline RunSamples SamplesOfLatency(double latency) {
  RunSamples samples;
  if (latency == 0) {
    samples.add_failures();
    return samples;
  }
  RunSamples::Group& group = *samples.add_groups();
  group.set_clock_unit(v1::UNIT_NANOSECONDS);
  RunSamples::Readings& readings = *group.add_readings();
  readings.set_quantity(std::string(kLatency));
  readings.set_unit(v1::UNIT_NANOSECONDS);
  readings.set_better(static_cast<uint32_t>(Better::kLower));
  readings.set_tick(1);
  readings.add_values(latency);
  return samples;
}

inline void AddPairedLaunch(LaunchCollector& side, uint32_t pair,
                            double latency) {
  v1::Run run;
  (*run.mutable_labels())[kPairLabel] = std::to_string(pair);
  (*run.mutable_labels())[kExperimentLabel] = "trial";
  side.Add(run, SamplesOfLatency(latency));
}

inline absl::StatusOr<Policy> PolicyOf(const std::string& text) {
  v1::Policy file;
  file.set_source("p.toml");
  file.set_text(text);
  return ParsePolicy(file);
}

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_ANALYSIS_JUDGE_MADE_LAUNCHES_H_
