#ifndef FLEETPROF_SERVER_TABLES_SERVICE_H_
#define FLEETPROF_SERVER_TABLES_SERVICE_H_

#include "server/services.h"

namespace fleetprof {

void AddTablesService(Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TABLES_SERVICE_H_
