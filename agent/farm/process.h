#ifndef FLEETPROF_AGENT_FARM_PROCESS_H_
#define FLEETPROF_AGENT_FARM_PROCESS_H_

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/file.h"

namespace fleetprof {

// Changes to the environment. An empty value removes the variable.
using Variables = std::map<std::string, std::string>;

struct ProcessOptions {
  std::vector<std::string> arguments;  // The first is looked for in PATH.
  Variables variables;
  absl::Duration timeout = absl::InfiniteDuration();
  bool interruptible = true;  // By a request to this program to stop.
  // Without a terminal, what would ask a question there fails instead.
  bool without_terminal = false;
  bool measure_memory = false;  // Not together with `without_terminal`.
  int input = -1;               // A descriptor for its standard input.
  std::function<void(absl::string_view)> on_output;
  std::function<void(absl::string_view)> on_error_output;
  // If set, it is asked about ten times a second whether the program may go on.
  std::function<bool()> on_tick;
  // Likewise, but true ends it as a request to stop would.
  std::function<bool()> cancelled;
};

struct Ending {
  enum class How { kExited, kSignalled, kTimedOut, kInterrupted, kAbandoned };
  How how = How::kExited;
  int number = 0;  // The exit status or the signal.
  // With `measure_memory`: the most that was resident in the program, or in one
  // of the descendants that were waited for.
  double peak_memory_bytes = 0;
};

// Time by a clock that nobody sets.
class Stopwatch {
 public:
  absl::Duration elapsed() const {
    return absl::FromChrono(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ =
      std::chrono::steady_clock::now();
};

// Runs a program in a process group of its own, which is killed
// on a time-out or an interruption and, if it is interruptible, also when this
// program is killed. Fails only if it could not be started.
absl::StatusOr<Ending> RunProcess(const ProcessOptions& options);

struct Pipe {
  Descriptor reading;
  Descriptor writing;
};

absl::StatusOr<Pipe> MakePipe();

// The end of what a program printed.
class LastWords {
 public:
  void Add(absl::string_view more);
  bool empty() const { return tail_.empty(); }
  // ": " and the words, or nothing if there were none.
  std::string AfterColon() const;

 private:
  std::string tail_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_PROCESS_H_
