#ifndef FLEETPROF_BASE_STOP_SIGNAL_H_
#define FLEETPROF_BASE_STOP_SIGNAL_H_

#include "absl/time/time.h"

// Turns SIGINT, SIGTERM and SIGHUP into a request to stop. After that, SIGINT
// or SIGTERM ends the process at once.
namespace fleetprof {

void CatchStopSignals();
bool StopRequested();

// While it lives, the program acts as if a signal had asked it to stop. One at
// a time, and after CatchStopSignals.
class ScopedStop {
 public:
  ScopedStop();
  ScopedStop(const ScopedStop&) = delete;
  ScopedStop& operator=(const ScopedStop&) = delete;
  ~ScopedStop();
};

// Sleeps for `timeout` or until a stop is requested, and says which.
bool WaitForStop(absl::Duration timeout);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_STOP_SIGNAL_H_
