#ifndef FLEETPROF_SERVER_FLEET_REGRESSIONS_H_
#define FLEETPROF_SERVER_FLEET_REGRESSIONS_H_

#include <memory>

#include "server/fleet/launch_summaries.h"
#include "server/services.h"

namespace fleetprof {

// The RPCs and the gauge of regressions, and a thread that keeps their records
// up to date.
void AddRegressionService(Services& services,
                          std::shared_ptr<LaunchSummaries> summaries);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_REGRESSIONS_H_
