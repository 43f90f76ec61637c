#ifndef FLEETPROF_AGENT_RUNNER_MEASUREMENT_H_
#define FLEETPROF_AGENT_RUNNER_MEASUREMENT_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "agent/runner/engine.h"
#include "agent/runner/report.pb.h"
#include "agent/runner/run_builder.h"
#include "agent/runner/workload.h"
#include "fleetprof/call_recorder.h"
#include "schema/tensor/difference.h"

namespace fleetprof::runner {

struct MeasurementOptions {
  int64_t warmup = 3;   // For each method, on its first test case.
  int64_t repeat = 10;  // For each test case.
  // Values are logged in each test case's first inference only.
  v1::TracingLevel level = v1::TRACING_LEVEL_OPERATORS;
  bool verify = true;
  Tolerance tolerance;
  CallContext calls;
  std::string module_name;  // In `calls`.
  // Shown the outputs of each test case's first inference, if set.
  std::function<void(const CaseReport&, absl::Span<const TensorOrScalar>)>
      on_outputs;
};

// Runs methods and checks their outputs. Whatever a model does wrong becomes a
// verdict; a status only says that a run could not be handed over.
class Measurement {
 public:
  Measurement(MeasurementOptions options, Engine& engine, RunBuilder& runs);

  // Adds a line to `report` for each test case.
  absl::Status Measure(const MethodPlan& plan, Report* report);

 private:
  struct Inference {
    absl::StatusOr<std::vector<TensorOrScalar>> outputs;
    uint64_t nanoseconds = 0;
  };

  absl::Status MeasureOnOnes(LoadedMethod& method, CaseReport& report);
  // A method's `last` case is the one that takes turns, if that is asked.
  absl::Status MeasureCase(LoadedMethod& method, const TestCase& test,
                           int64_t warmup, bool last, CaseReport& report);
  Inference Infer(LoadedMethod& method, const std::string& name,
                  const TestCase& test);
  v1::Outcome Judge(const Inference& inference, const TestCase& test) const;

  MeasurementOptions options_;
  Engine& engine_;
  RunBuilder& runs_;
};

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_MEASUREMENT_H_
