#ifndef FLEETPROF_CLI_ADMIN_COMMANDS_H_
#define FLEETPROF_CLI_ADMIN_COMMANDS_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddAdminCommands(Command& program, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_ADMIN_COMMANDS_H_
