#ifndef FLEETPROF_CLI_BUILDS_COMMANDS_H_
#define FLEETPROF_CLI_BUILDS_COMMANDS_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddBuildsCommands(Command& program, ClientFlags& client);
void AddRegressionsCommands(Command& program, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_BUILDS_COMMANDS_H_
