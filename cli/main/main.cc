#include "base/flags/command.h"
#include "cli/admin/commands.h"
#include "cli/attach/commands.h"
#include "cli/bisect/command.h"
#include "cli/builds/commands.h"
#include "cli/calls/commands.h"
#include "cli/compare/commands.h"
#include "cli/doctor/command.h"
#include "cli/experiment/command.h"
#include "cli/export/commands.h"
#include "cli/fleet/commands.h"
#include "cli/runs/commands.h"
#include "cli/serve/command.h"
#include "cli/verify/commands.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {
namespace {

void Describe(Command& program, ClientFlags& client) {
  client.AddTo(program, {"markdown", "junit"});
  AddServeCommand(program);
  for (const auto add :
       {AddPushCommand, AddRunsCommand, AddShowCommand, AddInspectCommand,
        AddCompareCommands, AddExperimentCommand, AddBisectCommand,
        AddBuildsCommands, AddRegressionsCommands, AddOpsCommand,
        AddTrendCommand, AddDevicesCommand, AddVerifyCommands, AddCallsCommands,
        AddAttachCommands, AddExportCommands, AddDoctorCommand,
        AddAdminCommands}) {
    add(program, client);
  }
}

}  // namespace
}  // namespace fleetprof

int main(int argc, char** argv) {
  fleetprof::ClientFlags client;
  return fleetprof::Command::Main(
      "fleetprof",
      "Says whether a build got worse on your devices, and in which operator",
      [&client](fleetprof::Command& program) {
        fleetprof::Describe(program, client);
      },
      argc, argv);
}
