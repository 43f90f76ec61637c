#include <memory>
#include <string>
#include <vector>

#include "agent/farm/commands.h"
#include "agent/spool/spool.h"
#include "agent/spool/user_folder.h"
#include "agent/upload/conversions.h"
#include "agent/upload/state_files.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr size_t kSetAsideShown = 20;

absl::StatusOr<agent::v1::AgentStatus> ReadStatus(spool::Spool& spool) {
  spool::Usage usage;
  std::vector<spool::SetAsideRun> aside;
  RETURN_IF_ERROR(ToStatus(spool.GetUsage(&usage)));
  RETURN_IF_ERROR(ToStatus(spool.ListSetAside(kSetAsideShown, &aside)));
  agent::v1::AgentStatus status;
  status.set_spool(ToValidUtf8(spool.folder()));
  status.set_spool_runs(usage.runs);
  status.set_spool_bytes(usage.bytes);
  status.set_dropped_runs(usage.dropped_runs);
  status.set_set_aside_runs(usage.set_aside_runs);
  for (const spool::SetAsideRun& run : aside) {
    agent::v1::SetAsideRun& shown = *status.add_set_aside();
    shown.set_path(ToValidUtf8(run.path));
    shown.set_reason(ToValidUtf8(run.reason));
  }
  ReadStateFiles(spool.folder(), &status);
  return status;
}

std::string LastContact(const agent::v1::AgentStatus& status) {
  if (!status.uploader().has_last_contact()) return "";
  return fleetprof::FormatTime(FromTimestamp(status.uploader().last_contact()));
}

Table StatusTable(const agent::v1::AgentStatus& status) {
  Table table({"spool", "spool_runs", "spool_bytes", "dropped_runs",
               "set_aside_runs", "uploader_running", "server", "last_contact",
               "problem"});
  table.AddRow({status.spool(), Cell::Integer(status.spool_runs()),
                Cell::Integer(status.spool_bytes()),
                Cell::Integer(status.dropped_runs()),
                Cell::Integer(status.set_aside_runs()),
                status.uploader_running() ? "true" : "false",
                status.uploader().server(), LastContact(status),
                status.uploader().problem()});
  return table;
}

std::string StatusText(const agent::v1::AgentStatus& status) {
  std::string text;
  const auto line = [&](const char* heading, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&text, heading, Printable(value), "\n");
  };
  line("Spool         ", status.spool());
  line("Waiting       ", Counted(status.spool_runs(), "run") + ", " +
                             FormatBytes(status.spool_bytes()));
  line("Dropped       ", Counted(status.dropped_runs(), "run"));
  line("Uploader      ", status.uploader_running() ? "running" : "not running");
  line("Server        ", status.uploader().server());
  line("Last contact  ", LastContact(status));
  line("Problem       ", status.uploader().problem());
  line("Set aside     ", Counted(status.set_aside_runs(), "run"));
  for (const agent::v1::SetAsideRun& run : status.set_aside()) {
    line("  ", run.path());
    line("    ", run.reason());
  }
  return text;
}

absl::StatusOr<Exit> ShowStatus(std::string folder, bool requeue,
                                const ClientFlags& client) {
  const bool unnamed = folder.empty();
  if (unnamed) RETURN_IF_ERROR(ToStatus(spool::FindDefaultSpool(&folder)));
  std::unique_ptr<spool::Spool> spool;
  RETURN_IF_ERROR(ToStatus(
      spool::Spool::Open({.folder = folder, .create = unnamed}, &spool)));
  if (requeue) {
    uint64_t count = 0;
    RETURN_IF_ERROR(ToStatus(spool->Requeue(&count)));
    PrintNote(Counted(count, "run") + " put back in the queue");
  }
  ASSIGN_OR_RETURN(const agent::v1::AgentStatus status, ReadStatus(*spool));
  RETURN_IF_ERROR(client.Print(
      status, [&] { return StatusTable(status); },
      [&] { return StatusText(status); }));
  return Exit::kSuccess;
}

void AddStatusFlags(Command& command, bool requeue, ClientFlags& client) {
  auto& folder = command.Own<std::string>();
  command
      .Add("--spool", &folder, "The spool (default: that of this user's apps)")
      .Shown("DIR")
      .FromEnvironment("FLEETPROF_SPOOL");
  client.AddTo(command);
  command.OnRun([&, requeue] { return ShowStatus(folder, requeue, client); });
}

}  // namespace

void AddStatusCommands(Command& program, ClientFlags& client) {
  AddStatusFlags(
      program.AddCommand(
          "status", "Show what waits in a spool, and how uploads are going",
          "fleetprof-agent status --spool /var/spool/fleetprof"),
      /*requeue=*/false, client);
  AddStatusFlags(
      program.AddCommand("retry",
                         "Put the runs that were set aside back in the queue",
                         "fleetprof-agent retry --spool /var/spool/fleetprof"),
      /*requeue=*/true, client);
}

}  // namespace fleetprof
