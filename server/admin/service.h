#ifndef FLEETPROF_SERVER_ADMIN_SERVICE_H_
#define FLEETPROF_SERVER_ADMIN_SERVICE_H_

#include "server/access/tokens.h"
#include "server/services.h"

namespace fleetprof {

void AddAdminService(Services& services, Tokens& tokens);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_ADMIN_SERVICE_H_
