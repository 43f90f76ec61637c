#ifndef FLEETPROF_AGENT_FARM_PROCESS_H_
#define FLEETPROF_AGENT_FARM_PROCESS_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace fleetprof {

// Changes to the environment. An empty value removes the variable.
using Variables = std::map<std::string, std::string>;

struct ProcessOptions {
  std::vector<std::string> arguments;  // The first is looked for in PATH.
  Variables variables;
  absl::Duration timeout = absl::InfiniteDuration();
  bool interruptible = true;  // By a request to this program to stop.
  std::function<void(absl::string_view)> on_output;
  std::function<void(absl::string_view)> on_error_output;
};

struct Ending {
  enum class How { kExited, kSignalled, kTimedOut, kInterrupted };
  How how = How::kExited;
  int number = 0;  // The exit status or the signal.
};

// Runs a program with no input, in a process group of its own, which is killed
// on a time-out or an interruption and, if it is interruptible, also when this
// program is killed. Fails only if it could not be started.
absl::StatusOr<Ending> RunProcess(const ProcessOptions& options);

// `word` as a POSIX shell must be given it.
std::string ShellQuoted(absl::string_view word);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_PROCESS_H_
