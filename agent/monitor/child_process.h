#ifndef FLEETPROF_AGENT_MONITOR_CHILD_PROCESS_H_
#define FLEETPROF_AGENT_MONITOR_CHILD_PROCESS_H_

#include <sys/types.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace fleetprof::monitor {

// A helper program. It does not get the terminal's Ctrl-C, and ends with this
// object or with the thread that started it.
class ChildProcess {
 public:
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(
      std::vector<std::string> command);
  ChildProcess(pid_t pid, Descriptor output)
      : pid_(pid), output_(std::move(output)) {}
  ~ChildProcess();

  bool Ended();

  // The end of what it has printed.
  std::string LastOutput();

 private:
  pid_t pid_;
  Descriptor output_;
  std::string last_output_;
};

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_CHILD_PROCESS_H_
