
#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

void AddBisectCommand(Command& program, ClientFlags& client);

}  // namespace fleetprof
