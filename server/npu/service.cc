#include "server/npu/service.h"

namespace fleetprof {

void AddNpuService(Services& /*services*/) {}

}  // namespace fleetprof
