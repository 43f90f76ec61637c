#include "cli/calls/commands.h"

namespace fleetprof {

void AddCallsCommands(Command& /*program*/, ClientFlags& /*client*/) {}

}  // namespace fleetprof
