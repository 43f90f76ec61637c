#ifndef FLEETPROF_CLI_ADMIN_COPY_H_
#define FLEETPROF_CLI_ADMIN_COPY_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddCopyCommand(Command& admin, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_ADMIN_COPY_H_
