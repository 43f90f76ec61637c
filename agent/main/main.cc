#include "agent/farm/commands.h"
#include "agent/monitor/commands.h"
#include "agent/serial/command.h"
#include "agent/watch/command.h"
#include "base/faults.h"
#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"

int main(int argc, char** argv) {
  fleetprof::SurviveFailedWrites();
  fleetprof::ClientFlags client;
  return fleetprof::Command::Main(
      "fleetprof-agent", "Collects profiles on a device or a farm host",
      [&client](fleetprof::Command& program) {
        client.AddTo(program);
        fleetprof::AddWatchCommand(program, client);
        fleetprof::AddRunCommand(program, client);
        fleetprof::AddDrainCommand(program, client);
        fleetprof::AddStatusCommands(program, client);
        fleetprof::AddMonitorCommands(program, client);
        fleetprof::AddSerialCommand(program, client);
      },
      argc, argv);
}
