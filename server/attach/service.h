#ifndef FLEETPROF_SERVER_ATTACH_SERVICE_H_
#define FLEETPROF_SERVER_ATTACH_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

void AddAttachService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_ATTACH_SERVICE_H_
