#include "cli/fleet/commands.h"

namespace fleetprof {

void AddFleetCommands(Command& /*program*/, ClientFlags& /*client*/) {}

}  // namespace fleetprof
