#include "cli/export/commands.h"

namespace fleetprof {

void AddExportCommands(Command& /*program*/, ClientFlags& /*client*/) {}

}  // namespace fleetprof
