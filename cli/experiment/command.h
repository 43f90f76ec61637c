#ifndef FLEETPROF_CLI_EXPERIMENT_COMMAND_H_
#define FLEETPROF_CLI_EXPERIMENT_COMMAND_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddExperimentCommand(Command& program, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_EXPERIMENT_COMMAND_H_
