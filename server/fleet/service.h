#ifndef FLEETPROF_SERVER_FLEET_SERVICE_H_
#define FLEETPROF_SERVER_FLEET_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

void AddFleetService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_SERVICE_H_
