#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "agent/farm/commands.h"
#include "agent/farm/device_flags.h"
#include "agent/farm/pool.h"
#include "agent/farm/schedule.h"
#include "base/log.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "schema/artifacts/load.h"
#include "schema/source/label_flags.h"
#include "schema/source/settings.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

struct RunFlags {
  std::vector<std::string> command;
  OutboxFlags outbox;
  LabelFlags labels;
  DeviceFlags devices;
  int64_t repeat = 1;
  std::vector<std::string> collect;
  std::string target_spool;
  std::string timeout = "1h";
  std::string pause = "0s";
  std::string versus;
  std::string versus_build;
  std::string versus_branch;
  std::string versus_build_time;
  std::vector<std::string> versus_collect;
  std::vector<std::string> versus_attach;
};

std::vector<std::string> AsShellCommand(const std::string& line) {
  return {"sh", "-c", line};
}

// What names the first build or its program says nothing about the second.
absl::StatusOr<Contender> ParseVersus(const RunFlags& flags, Contender second) {
  v1::PushRequest& run = second.description.run;
  const std::string& build = Label(run.labels(), "build");
  if (build.empty() || flags.versus_build.empty() ||
      build == flags.versus_build) {
    return Invalid("--versus needs --build and a different --versus-build");
  }
  second.command = AsShellCommand(flags.versus);
  if (!flags.versus_collect.empty()) second.collect = flags.versus_collect;
  second.description.attach = flags.versus_attach;
  auto& labels = *run.mutable_labels();
  labels["build"] = flags.versus_build;
  labels.erase("branch");
  if (!flags.versus_branch.empty()) labels["branch"] = flags.versus_branch;
  run.mutable_context()->clear_program_sha256();
  run.mutable_context()->clear_build_time();
  for (const Setting& setting : Settings()) {
    if (setting.name == absl::string_view("build_time") &&
        !flags.versus_build_time.empty()) {
      RETURN_IF_ERROR(
          About("--versus-build-time",
                setting.apply(setting.name, flags.versus_build_time, &run)));
    }
  }
  RETURN_IF_ERROR(NormalizeRun(&run));
  return second;
}

absl::StatusOr<Schedule> ParseSchedule(const RunFlags& flags,
                                       const RunDescription& description) {
  Contender first = {.command = flags.command,
                     .collect = flags.collect,
                     .target_spool = flags.target_spool,
                     .description = description};
  std::erase(first.collect, "");
  std::error_code ignored;
  if (flags.command.size() == 1 && absl::StrContains(flags.command[0], ' ') &&
      !std::filesystem::exists(flags.command[0], ignored)) {
    first.command = AsShellCommand(flags.command[0]);
  }
  if (!flags.devices.remote() && !flags.target_spool.empty()) {
    return Invalid("--target-spool needs --via or --devices");
  }
  // There it is only the type of the devices whose entries give none.
  if (flags.devices.pooled()) {
    first.description.run.mutable_labels()->erase("device_type");
  }
  ASSIGN_OR_RETURN(first.timeout,
                   About("--timeout", ParseDuration(flags.timeout)));
  if (first.timeout == absl::ZeroDuration()) {
    first.timeout = absl::InfiniteDuration();
  }
  Schedule schedule = {.contenders = {first}, .repeat = flags.repeat};
  ASSIGN_OR_RETURN(schedule.pause,
                   About("--pause", ParseDuration(flags.pause)));
  if (!flags.versus.empty()) {
    ASSIGN_OR_RETURN(schedule.contenders.emplace_back(),
                     ParseVersus(flags, first));
  } else if (!flags.versus_build.empty() || !flags.versus_branch.empty() ||
             !flags.versus_build_time.empty() ||
             !flags.versus_collect.empty() || !flags.versus_attach.empty()) {
    return Invalid("give the other build's command with --versus");
  }
  for (const Contender& contender : schedule.contenders) {
    RETURN_IF_ERROR(LoadAttachments(contender.description.attach).status());
  }
  return schedule;
}

absl::StatusOr<Exit> RunLaunches(RunFlags flags, const ClientFlags& client) {
  ASSIGN_OR_RETURN(const RunDescription description, flags.labels.Parse());
  ASSIGN_OR_RETURN(const Schedule schedule, ParseSchedule(flags, description));
  ASSIGN_OR_RETURN(DevicePool pool, flags.devices.Open(description.run.labels(),
                                                       flags.outbox.sysfs));
  for (const std::string& problem : pool.problems) PrintError(problem);
  if (pool.devices.empty()) return Exit::kError;

  flags.outbox.for_another_device = flags.devices.remote();
  flags.outbox.lists_runs = true;
  CatchStopSignals();
  ASSIGN_OR_RETURN(const auto outbox, Outbox::Open(flags.outbox, client,
                                                   pool.devices[0]->labels()));
  const bool launched = LaunchOnAll(std::move(pool.devices), schedule, *outbox);
  ASSIGN_OR_RETURN(const Exit exit, outbox->Finish());
  return launched && pool.problems.empty() ? exit : Exit::kError;
}

}  // namespace

void AddRunCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "run", "Launch a runner repeatedly and send what it measures",
      "fleetprof-agent run --model mv2 --build 41 --repeat 10 --collect "
      "out.etdp -- ./runner --etdump_path out.etdp\n"
      "fleetprof-agent run --via 'adb -s SERIAL shell' --cool-to 38 --repeat "
      "10 "
      "\\\n  --collect /data/local/tmp/out.etdp --build 41 --versus-build 42 "
      "\\\n  --versus /data/local/tmp/42/run.sh -- /data/local/tmp/41/run.sh");
  auto& flags = command.Own<RunFlags>();
  const auto add = [&](const char* name, auto* value, const char* shown,
                       const char* help) {
    return command.Add(name, value, help).Shown(shown);
  };
  command
      .Add("COMMAND", &flags.command, "The runner and its arguments, after --")
      .Required();
  add("--repeat", &flags.repeat, "N", "How many launches of each build")
      .InRange(1, 1e9);
  add("--collect", &flags.collect, "PATH",
      "A dump or log that it writes, a folder or glob of them, or - for its "
      "output");
  add("--target-spool", &flags.target_spool, "DIR",
      "On the device: where a runner with the agent library is to spool");
  add("--timeout", &flags.timeout, "DURATION",
      "Kill a launch after this long; 0s is never");
  add("--pause", &flags.pause, "DURATION", "Rest this long between launches");
  add("--versus", &flags.versus, "COMMAND",
      "Another build's shell command, to take turns with");
  add("--versus-build", &flags.versus_build, "NAME", "That build");
  add("--versus-branch", &flags.versus_branch, "NAME", "Its branch");
  add("--versus-build-time", &flags.versus_build_time, "TIME",
      "When it was made");
  add("--versus-collect", &flags.versus_collect, "PATH",
      "Its dump, if not the same path");
  add("--versus-attach", &flags.versus_attach, "FILE", "Its --attach");
  flags.devices.AddTo(command);
  flags.outbox.AddTo(command, client);
  flags.labels.AddTo(command);
  command.OnRun([&] { return RunLaunches(flags, client); });
}

}  // namespace fleetprof
