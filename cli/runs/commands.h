#ifndef FLEETPROF_CLI_RUNS_COMMANDS_H_
#define FLEETPROF_CLI_RUNS_COMMANDS_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddPushCommand(Command& program, ClientFlags& client);
void AddRunsCommand(Command& program, ClientFlags& client);
void AddShowCommand(Command& program, ClientFlags& client);
void AddInspectCommand(Command& program, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_RUNS_COMMANDS_H_
