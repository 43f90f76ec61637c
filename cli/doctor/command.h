#ifndef FLEETPROF_CLI_DOCTOR_COMMAND_H_
#define FLEETPROF_CLI_DOCTOR_COMMAND_H_

#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddDoctorCommand(Command& program, ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_DOCTOR_COMMAND_H_
