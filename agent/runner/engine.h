#ifndef FLEETPROF_AGENT_RUNNER_ENGINE_H_
#define FLEETPROF_AGENT_RUNNER_ENGINE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "fleetprof/tracer.h"
#include "fleetprof/v1/run.pb.h"
#include "schema/tensor/tensor.h"

// What the runner needs of an inference runtime. Everything else in this folder
// is written against it, and so builds and is tested without ExecuTorch.
namespace fleetprof::runner {

// A tensor that a method takes.
struct TensorSpec {
  ScalarType type = ScalarType::kFloat;
  std::vector<int64_t> sizes;      // Upper bounds, if the shape is dynamic.
  std::vector<uint8_t> dim_order;  // Outermost first.
};

// A scalar input is fixed when a program is exported, so it is its own spec.
using InputSpec = std::variant<TensorSpec, int64_t, bool, double>;

// A method that is ready to run. It must not outlive its engine.
class LoadedMethod {
 public:
  virtual ~LoadedMethod() = default;

  virtual absl::StatusOr<std::vector<InputSpec>> DescribeInputs() const = 0;
  // The delegates that it calls, as the program names them.
  virtual std::vector<std::string> Backends() const = 0;

  // Copies the inputs of the next Execute.
  virtual absl::Status SetInputs(absl::Span<const TensorOrScalar> inputs) = 0;
  // One inference, recorded as one block of the engine's tracer.
  virtual absl::Status Execute() = 0;
  // Valid until the next SetInputs.
  virtual absl::StatusOr<std::vector<TensorOrScalar>> Outputs() const = 0;
};

// One program in a runtime.
class Engine {
 public:
  virtual ~Engine() = default;

  // In the program's order.
  virtual std::vector<std::string> Methods() const = 0;
  // Recorded as one block of the tracer.
  virtual absl::StatusOr<std::unique_ptr<LoadedMethod>> Load(
      const std::string& method) = 0;
  // For the loads and inferences from now on.
  virtual void SetTracingLevel(v1::TracingLevel level) = 0;
};

struct Runtime {
  tracer::Clock clock = nullptr;
  v1::Clock clock_description;
  // `program` and `tracer` outlive the engine. A null tracer traces nothing.
  std::function<absl::StatusOr<std::unique_ptr<Engine>>(
      absl::string_view program, tracer::Tracer* tracer)>
      open;
};

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_ENGINE_H_
