#ifndef FLEETPROF_SERVER_EXPORT_SERVICE_H_
#define FLEETPROF_SERVER_EXPORT_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

void AddExportService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_EXPORT_SERVICE_H_
