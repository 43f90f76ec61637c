#ifndef FLEETPROF_SERVER_CALLS_SERVICE_H_
#define FLEETPROF_SERVER_CALLS_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

void AddCallsService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_CALLS_SERVICE_H_
