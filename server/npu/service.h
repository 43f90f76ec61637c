#ifndef FLEETPROF_SERVER_NPU_SERVICE_H_
#define FLEETPROF_SERVER_NPU_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

void AddNpuService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_NPU_SERVICE_H_
