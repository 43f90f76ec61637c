#ifndef FLEETPROF_AGENT_SERIAL_COMMAND_H_
#define FLEETPROF_AGENT_SERIAL_COMMAND_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddSerialCommand(Command& program, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_SERIAL_COMMAND_H_
