#ifndef FLEETPROF_TESTS_ANALYSIS_COMPARE_MADE_RUNS_H_
#define FLEETPROF_TESTS_ANALYSIS_COMPARE_MADE_RUNS_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/compare/compare.h"
#include "analysis/measure/collector.h"
#include "schema/trace_builder.h"

// Runs with times that a test chooses.
namespace fleetprof::testing {

struct MadeOperator {
  std::string type;
  double nanoseconds = 0;
  Role role = Role::kOperator;
  uint32_t resolution = 0;
  int32_t skipped = 0;  // Instructions that a jump before it passed over.
};

struct MadeRun {
  std::vector<MadeOperator> operators;
  // One inference for each, with every time multiplied by it.
  std::vector<double> inferences = {2, 1, 1};
  std::vector<std::pair<std::string, std::string>> labels;
  v1::Context context;
  bool traced = true;
};

inline void AddMadeRun(const MadeRun& made, LaunchCollector* collector) {
  TraceBuilder builder("made", RawUnit::kUnknown);
  const auto count = static_cast<int32_t>(made.operators.size());
  for (const double factor : made.inferences) {
    uint64_t now = 0;
    for (int32_t i = 0; i < count; ++i) {
      const MadeOperator& op = made.operators[i];
      const auto time = static_cast<uint64_t>(op.nanoseconds * factor);
      builder.AddSpan({builder.Intern({.name = op.type,
                                       .chain = 0,
                                       .instruction = i + op.skipped,
                                       .role = op.role,
                                       .resolution = op.resolution}),
                       count},
                      now, time);
      now += time;
    }
    builder.AddSpan({builder.Intern({.name = "all", .role = Role::kTotal})}, 0,
                    now);
    builder.EndBlock({.kind = BlockKind::kInference}).IgnoreError();
  }
  const Trace trace = std::move(builder).Finish().value();
  v1::Run run;
  for (const auto& [name, value] : made.labels) {
    (*run.mutable_labels())[name] = value;
  }
  *run.mutable_context() = made.context;
  run.set_traced(made.traced);
  const auto index = std::make_shared<const LayoutIndex>(trace.layout);
  const RunView view = {run, index, trace.durations};
  collector->Add(run, MeasureTimes(view));
  collector->AddOperators(view);
}

// Launches each run `launches` times, each time slower by `step`.
inline LaunchSet Launched(const std::vector<MadeRun>& runs, int launches = 5,
                          double step = 0.002) {
  LaunchCollector collector;
  for (MadeRun run : runs) {
    for (int i = 0; i < launches; ++i) {
      AddMadeRun(run, &collector);
      for (double& factor : run.inferences) factor *= 1 + step;
    }
  }
  return std::move(collector).Finish();
}

inline v1::CompareResponse CompareSets(const LaunchSet& base,
                                       const LaunchSet& head,
                                       const Policy& policy = {}) {
  return Compare({.parts = {&base}}, {.parts = {&head}}, policy).value();
}

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_ANALYSIS_COMPARE_MADE_RUNS_H_
