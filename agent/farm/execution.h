#ifndef FLEETPROF_AGENT_FARM_EXECUTION_H_
#define FLEETPROF_AGENT_FARM_EXECUTION_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/farm/launch_output.h"
#include "agent/farm/lease.h"
#include "agent/farm/process.h"
#include "agent/farm/target.h"

namespace fleetprof {

struct Execution {
  std::vector<std::string> command;
  Variables variables;
  absl::Duration timeout = absl::InfiniteDuration();
  bool has_time = false;            // As in Identity.
  int input = -1;                   // A descriptor for its standard input.
  std::function<bool()> cancelled;  // As in ProcessOptions.
  LaunchOutput::Options output;
  // Scripts to run when it has ended, in the same round trip where possible.
  std::vector<std::string> afterwards;
};

struct ExecutionResult {
  std::string failure;  // Empty if it exited with status 0.
  std::string output;   // Its standard output, if that was to be kept.
  std::optional<double> peak_memory_bytes;
  std::optional<double> joules;
  // What each of `afterwards` printed. Empty if the connection was lost.
  std::vector<std::string> afterwards;
  // Then the command may still be running, and this script ends it.
  std::string kill_script;
};

// Runs a command once on a leased target, and measures it from outside. A
// crash, a time-out and a connection that is lost meanwhile are results.
// Errors:
//   UNAVAILABLE       The target did not answer, and nothing was started.
//   ABORTED           The lease was lost.
//   CANCELLED         A signal asked this program to stop.
//   INVALID_ARGUMENT  There is no such command.
absl::StatusOr<ExecutionResult> Execute(const Target& target, Lease& lease,
                                        const Execution& execution);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_EXECUTION_H_
