#include "server/calls/service.h"

namespace fleetprof {

void AddCallsService(Services& /*services*/) {}

}  // namespace fleetprof
