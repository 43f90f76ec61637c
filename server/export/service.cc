#include "server/export/service.h"

namespace fleetprof {

void AddExportService(Services& /*services*/) {}

}  // namespace fleetprof
