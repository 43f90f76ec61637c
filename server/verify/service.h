#ifndef FLEETPROF_SERVER_VERIFY_SERVICE_H_
#define FLEETPROF_SERVER_VERIFY_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

void AddVerifyService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_VERIFY_SERVICE_H_
