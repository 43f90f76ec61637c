#ifndef FLEETPROF_AGENT_FARM_COMMANDS_H_
#define FLEETPROF_AGENT_FARM_COMMANDS_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddRunCommand(Command& program, ClientFlags& client);
void AddDrainCommand(Command& program, ClientFlags& client);
// status and retry.
void AddStatusCommands(Command& program, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_COMMANDS_H_
