#ifndef FLEETPROF_AGENT_RUNNER_FLAGS_H_
#define FLEETPROF_AGENT_RUNNER_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/runner/measurement.h"
#include "agent/runner/run_builder.h"
#include "base/flags/command.h"
#include "schema/source/label_flags.h"

namespace fleetprof::runner {

// What the flags ask for, checked.
struct Request {
  std::string program_path;
  std::string method;  // Empty for the default.
  std::optional<int64_t> test_case;
  MeasurementOptions measurement;
  RunBuilderOptions runs;
  std::vector<std::string> attach;
};

// The runner's own flags. Those with underscores are spelled as in ExecuTorch's
// example_runner and executor_runner.
class RunnerFlags {
 public:
  void AddTo(Command& command);
  absl::StatusOr<Request> Parse() const;

  std::string etdump_path = "etdump.etdp";
  std::string debug_output_path = "debug_output.bin";
  bool print_output = false;
  std::string save_calls;
  std::string replay;
  Tolerance tolerance;

 private:
  v1::TracingLevel Level() const;

  std::string program_path_ = "model_bundled.bpte";
  std::string method_;
  int64_t test_case_ = -1;
  MeasurementOptions measurement_;
  std::string tracing_ = "operators";
  bool dump_outputs_ = false;
  bool dump_intermediate_outputs_ = false;
  std::string debug_buffer_size_ = "16MiB";
  std::string trace_memory_ = "32MiB";
  LabelFlags labels_;
};

// Rewrites what else gflags accepts for the flags with underscores: one dash,
// hyphens for the underscores, and "no" before a switch.
std::string RespellGflag(const std::string& argument);

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_FLAGS_H_
