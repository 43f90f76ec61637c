#include "server/compare/service.h"

namespace fleetprof {

void AddCompareService(Services& /*services*/) {}

}  // namespace fleetprof
