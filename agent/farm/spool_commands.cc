#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>
#include <utility>

#include "agent/farm/collector.h"
#include "agent/farm/commands.h"
#include "agent/outbox/outbox.h"
#include "agent/spool/user_folder.h"
#include "agent/upload/conversions.h"
#include "agent/upload/status.pb.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "proto/json.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

constexpr size_t kSetAsideShown = 20;
constexpr absl::Duration kPullInterval = absl::Seconds(10);

struct DrainFlags {
  OutboxFlags outbox;
  std::string device;
  std::string device_type;
  std::string via;
  std::string target_spool;
  bool once = false;
};

absl::Status PullUntilStopped(const Target& target, const DrainFlags& flags,
                              Outbox& outbox) {
  absl::Status trouble;
  do {
    absl::Status pulled =
        PullSpool(target, flags.target_spool, outbox).status();
    if (flags.once) return pulled;
    if (!pulled.ok() && pulled != trouble) {
      LogWarning("runs stay on the device", {{"reason", pulled.message()}});
    }
    trouble = std::move(pulled);
  } while (!WaitForStop(kPullInterval));
  return absl::OkStatus();
}

absl::Status UseDefaultSpool(std::string* folder) {
  return ToStatus(spool::FindDefaultSpool(folder));
}

absl::StatusOr<Exit> Drain(DrainFlags flags, const ClientFlags& client) {
  if (flags.via.empty() != flags.target_spool.empty()) {
    return Invalid("--via and --target-spool go together");
  }
  std::error_code ignored;
  if (flags.via.empty() && flags.outbox.spool.empty()) {
    RETURN_IF_ERROR(UseDefaultSpool(&flags.outbox.spool));
  } else if (flags.once && flags.via.empty() &&
             !std::filesystem::exists(flags.outbox.spool + "/runs", ignored)) {
    return Invalid(flags.outbox.spool, ": there is no spool here");
  }
  Labels labels;
  if (!flags.device.empty()) labels["device"] = flags.device;
  if (!flags.device_type.empty()) labels["device_type"] = flags.device_type;
  RETURN_IF_ERROR(ValidateLabels(labels));
  flags.outbox.beat_for_senders = flags.device.empty();
  CatchStopSignals();
  ASSIGN_OR_RETURN(const auto outbox,
                   Outbox::Open(flags.outbox, client, labels));
  if (!flags.once) {
    LogInfo("draining", {{"spool", outbox->spool().folder()},
                         {"server", client.channel.address}});
  }
  absl::Status pulled;
  if (!flags.via.empty()) {
    pulled = PullUntilStopped(Target(flags.via, ""), flags, *outbox);
  } else if (!flags.once) {
    WaitForStop(absl::InfiniteDuration());
  }
  if (!pulled.ok()) PrintError(pulled.message());
  ASSIGN_OR_RETURN(const Exit exit, outbox->Finish());
  return pulled.ok() ? exit : Exit::kError;
}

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
  const auto lock = OpenFile(spool.folder() + kUploaderLockFile, O_RDONLY);
  status.set_uploader_running(lock.ok() &&
                              flock(lock->get(), LOCK_EX | LOCK_NB) != 0);
  const auto state = ReadFile(spool.folder() + kUploaderStateFile, kMiB);
  if (!state.ok() || !FromJson(*state, status.mutable_uploader()).ok()) {
    status.clear_uploader();
  }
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
  if (unnamed) RETURN_IF_ERROR(UseDefaultSpool(&folder));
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

void AddSpoolCommands(Command& program, ClientFlags& client) {
  Command& drain = program.AddCommand(
      "drain", "Upload the runs that apps or earlier commands have spooled",
      "fleetprof-agent drain --once\n"
      "fleetprof-agent drain --spool /var/spool/fleetprof\n"
      "fleetprof-agent drain --once --via 'adb shell' --target-spool "
      "/data/local/tmp/spool");
  auto& flags = drain.Own<DrainFlags>();
  flags.outbox.AddTo(drain, client);
  drain.Add("--once", &flags.once, "Send what is there, then exit");
  drain
      .Add("--via", &flags.via,
           "Reach a device through this, such as 'ssh HOST'")
      .Shown("PREFIX");
  drain.Add("--target-spool", &flags.target_spool, "The spool on that device")
      .Shown("DIR");
  drain
      .Add("--device", &flags.device, "For heartbeats (default: the host name)")
      .Shown("NAME");
  drain.Add("--device-type", &flags.device_type, "For heartbeats")
      .Shown("NAME");
  drain.OnRun([&] { return Drain(flags, client); });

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
