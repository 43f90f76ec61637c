#include "server/attach/service.h"

namespace fleetprof {

void AddAttachService(Services& /*services*/) {}

}  // namespace fleetprof
