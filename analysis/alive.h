#ifndef FLEETPROF_ANALYSIS_ALIVE_H_
#define FLEETPROF_ANALYSIS_ALIVE_H_

#include <functional>

#include "absl/status/status.h"

namespace fleetprof {

// Asked between the steps of long work. A failure ends the work.
using AliveCheck = std::function<absl::Status()>;

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_ALIVE_H_
