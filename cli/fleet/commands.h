#ifndef FLEETPROF_CLI_FLEET_COMMANDS_H_
#define FLEETPROF_CLI_FLEET_COMMANDS_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddOpsCommand(Command& program, ClientFlags& client);
void AddTrendCommand(Command& program, ClientFlags& client);
void AddDevicesCommand(Command& program, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_FLEET_COMMANDS_H_
