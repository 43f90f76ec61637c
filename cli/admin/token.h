#ifndef FLEETPROF_CLI_ADMIN_TOKEN_H_
#define FLEETPROF_CLI_ADMIN_TOKEN_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

// `admin token create`, `list` and `revoke`.
void AddTokenCommands(Command& admin, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_ADMIN_TOKEN_H_
