#ifndef FLEETPROF_SERVER_BUILDS_SERVICE_H_
#define FLEETPROF_SERVER_BUILDS_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

void AddBuildsService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_BUILDS_SERVICE_H_
