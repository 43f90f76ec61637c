#ifndef FLEETPROF_AGENT_MONITOR_COMMANDS_H_
#define FLEETPROF_AGENT_MONITOR_COMMANDS_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

// `monitor daplink`, `monitor memory` and `monitor file`.
void AddMonitorCommands(Command& program, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_MONITOR_COMMANDS_H_
