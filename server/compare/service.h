#ifndef FLEETPROF_SERVER_COMPARE_SERVICE_H_
#define FLEETPROF_SERVER_COMPARE_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

void AddCompareService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_COMPARE_SERVICE_H_
