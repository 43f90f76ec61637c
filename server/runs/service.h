#ifndef FLEETPROF_SERVER_RUNS_SERVICE_H_
#define FLEETPROF_SERVER_RUNS_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

// Finding runs, and reading one.
void AddRunsService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_RUNS_SERVICE_H_
