#include "server/verify/service.h"

namespace fleetprof {

void AddVerifyService(Services& /*services*/) {}

}  // namespace fleetprof
