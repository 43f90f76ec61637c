#include "cli/compare/commands.h"

namespace fleetprof {

void AddCompareCommands(Command& /*program*/, ClientFlags& /*client*/) {}

}  // namespace fleetprof
