#ifndef FLEETPROF_CLI_ADMIN_POLICY_H_
#define FLEETPROF_CLI_ADMIN_POLICY_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

// `admin policy set` and `admin policy show`.
void AddPolicyCommands(Command& admin, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_ADMIN_POLICY_H_
