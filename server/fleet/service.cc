#include "server/fleet/service.h"

namespace fleetprof {

void AddFleetService(Services& /*services*/) {}

}  // namespace fleetprof
