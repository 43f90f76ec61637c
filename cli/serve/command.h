#ifndef FLEETPROF_CLI_SERVE_COMMAND_H_
#define FLEETPROF_CLI_SERVE_COMMAND_H_

#include "base/flags/command.h"

namespace fleetprof {

void AddServeCommand(Command& program);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_SERVE_COMMAND_H_
