#include <filesystem>
#include <utility>

#include "agent/farm/collector.h"
#include "agent/farm/commands.h"
#include "agent/outbox/outbox.h"
#include "agent/spool/user_folder.h"
#include "agent/upload/conversions.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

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

absl::StatusOr<Exit> Drain(DrainFlags flags, const ClientFlags& client) {
  if (flags.via.empty() != flags.target_spool.empty()) {
    return Invalid("--via and --target-spool go together");
  }
  std::error_code ignored;
  if (flags.via.empty() && flags.outbox.spool.empty()) {
    RETURN_IF_ERROR(ToStatus(spool::FindDefaultSpool(&flags.outbox.spool)));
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

}  // namespace

void AddDrainCommand(Command& program, ClientFlags& client) {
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
}

}  // namespace fleetprof
