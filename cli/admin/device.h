#ifndef FLEETPROF_CLI_ADMIN_DEVICE_H_
#define FLEETPROF_CLI_ADMIN_DEVICE_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

// `fleetprof admin device`.
void AddDeviceCommands(Command& admin, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_ADMIN_DEVICE_H_
