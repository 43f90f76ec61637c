#ifndef FLEETPROF_BASE_STOP_SIGNAL_H_
#define FLEETPROF_BASE_STOP_SIGNAL_H_

#include "absl/time/time.h"

// Turns SIGINT, SIGTERM and SIGHUP into a request to stop. After that, SIGINT
// or SIGTERM ends the process at once.
namespace fleetprof {

void CatchStopSignals();
bool StopRequested();

// Sleeps for `timeout` or until a stop is requested, and says which.
bool WaitForStop(absl::Duration timeout);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_STOP_SIGNAL_H_
