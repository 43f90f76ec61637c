#ifndef FLEETPROF_AGENT_RUNNER_WORKLOAD_H_
#define FLEETPROF_AGENT_RUNNER_WORKLOAD_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/runner/engine.h"
#include "base/bytes.h"
#include "schema/program/bundle.h"

// What there is to run, and on which inputs.
namespace fleetprof::runner {

// A .bpte, or a .pte as a bundle with no test cases.
struct ProgramFile {
  static absl::StatusOr<ProgramFile> Read(const std::string& path);

  Bytes bytes;
  Bundle bundle;  // Points into `bytes`.
};

struct NumberedCase {
  int32_t index = 0;
  const TestCase* test = nullptr;
};

struct MethodPlan {
  std::string method;
  std::vector<NumberedCase> cases;  // If empty, the method runs on ones.
};

// With no `method`: those that have test cases or, if none has, the first of
// `program_methods`. With no `test_case`: all of each method's.
absl::StatusOr<std::vector<MethodPlan>> Plan(
    const Bundle& bundle, const std::vector<std::string>& program_methods,
    const std::string& method, std::optional<int64_t> test_case);

// Inputs whose every element is 1. `storage` keeps their bytes.
absl::StatusOr<std::vector<TensorOrScalar>> MakeOnes(
    const std::vector<InputSpec>& specs, std::deque<std::string>* storage);

// The elements of `tensor`, packed with its dimensions in `dim_order`.
absl::StatusOr<std::string> PackInOrder(const Tensor& tensor,
                                        absl::Span<const uint8_t> dim_order);

// "xnnpack" for XnnpackBackend, "portable" for none; several are joined by '+'.
std::string BackendLabel(const std::vector<std::string>& backends);

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_WORKLOAD_H_
