#include "cli/verify/commands.h"

namespace fleetprof {

void AddVerifyCommands(Command& /*program*/, ClientFlags& /*client*/) {}

}  // namespace fleetprof
