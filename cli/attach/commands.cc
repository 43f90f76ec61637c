#include "cli/attach/commands.h"

namespace fleetprof {

void AddAttachCommands(Command& /*program*/, ClientFlags& /*client*/) {}

}  // namespace fleetprof
