#ifndef FLEETPROF_SERVER_METRICS_RUN_METRICS_H_
#define FLEETPROF_SERVER_METRICS_RUN_METRICS_H_

#include "server/services.h"

namespace fleetprof {

// Latency, operator time and failures of the runs that arrive.
void AddRunMetrics(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_METRICS_RUN_METRICS_H_
