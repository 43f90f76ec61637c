#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "agent/farm/commands.h"
#include "agent/farm/launcher.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "proto/rpc/proxy.h"
#include "schema/artifacts/load.h"
#include "schema/source/label_flags.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

// What is left after this waits for the next gap between launches.
constexpr absl::Duration kUploadBetweenLaunches = absl::Seconds(2);

struct RunFlags {
  std::vector<std::string> command;
  OutboxFlags outbox;
  LabelFlags labels;
  int64_t repeat = 1;
  std::string collect;
  std::string via;
  std::string target_spool;
  std::string timeout = "1h";
  std::string pause = "0s";
  double cool_to = 0;
  std::string cool_timeout = "10m";
  std::string versus;
  std::string versus_build;
  std::string versus_collect;
  std::vector<std::string> versus_attach;
};

std::vector<std::string> AsShellCommand(const std::string& line) {
  return {"sh", "-c", line};
}

absl::StatusOr<std::vector<Contender>> ParseContenders(const RunFlags& flags) {
  Contender first = {.command = flags.command, .collect = flags.collect};
  ASSIGN_OR_RETURN(first.description, flags.labels.Parse());
  std::error_code ignored;
  if (flags.command.size() == 1 && absl::StrContains(flags.command[0], ' ') &&
      !std::filesystem::exists(flags.command[0], ignored)) {
    first.command = AsShellCommand(flags.command[0]);
  }
  if (flags.versus.empty()) {
    if (flags.versus_build.empty() && flags.versus_collect.empty() &&
        flags.versus_attach.empty()) {
      return std::vector{first};
    }
    return Invalid("give the other build's command with --versus");
  }
  const std::string& build = Label(first.description.run.labels(), "build");
  if (build.empty() || flags.versus_build.empty() ||
      build == flags.versus_build) {
    return Invalid("--versus needs --build and a different --versus-build");
  }
  Contender second = first;
  second.command = AsShellCommand(flags.versus);
  if (!flags.versus_collect.empty()) second.collect = flags.versus_collect;
  // What names the first build's program says nothing about the second's.
  second.description.attach = flags.versus_attach;
  v1::PushRequest& run = second.description.run;
  (*run.mutable_labels())["build"] = flags.versus_build;
  run.mutable_context()->clear_program_sha256();
  run.mutable_context()->clear_build_time();
  RETURN_IF_ERROR(NormalizeRun(&run));
  return std::vector{first, second};
}

absl::StatusOr<Labels> ReadIdentity(const Target& target, const Labels& given) {
  ASSIGN_OR_RETURN(const Target::Identity found, target.ReadIdentity());
  Labels identity;
  for (const auto& [name, value] : {std::pair("device", found.device),
                                    {"device_type", found.device_type}}) {
    identity[name] = given.contains(name) ? given.at(name) : ToValidUtf8(value);
  }
  if (identity["device"].empty() ||
      (target.remote() && !given.contains("device") &&
       found.device == "localhost")) {
    return Invalid("the target has no name of its own; give one with --device");
  }
  return identity;
}

bool TakesUploads(Outbox& outbox) {
  return outbox.draining() ||
         (outbox.uploader() != nullptr &&
          IsTooLargeForProxy(outbox.uploader()->progress().problem));
}

// Counts the launches that failed.
absl::Status LaunchAll(std::vector<Launcher>& launchers,
                       const std::vector<Contender>& contenders, int64_t repeat,
                       absl::Duration pause, Outbox& outbox, int* failed) {
  const size_t count = launchers.size() * repeat;
  for (size_t i = 0; i < count; ++i) {
    if (i > 0 && TakesUploads(outbox)) {
      outbox.uploader()
          ->Flush(absl::Now() + kUploadBetweenLaunches,
                  kUploadBetweenLaunches / 4, StopRequested)
          .IgnoreError();
    }
    if (WaitForStop(i == 0 ? absl::ZeroDuration() : pause)) {
      return absl::CancelledError("interrupted");
    }
    // A B B A: a steady drift, as of a device warming up, favours neither.
    const size_t turn = (i + 1) / 2 % launchers.size();
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(const std::string failure, launchers[turn].LaunchOnce());
    *failed += failure.empty() ? 0 : 1;
    const std::string& build =
        Label(contenders[turn].description.run.labels(), "build");
    PrintNote(absl::StrCat(
        "launch ", i + 1, " of ", count, build.empty() ? "" : ", build ", build,
        ": ",
        failure.empty()
            ? "done in " + FormatNanoseconds(
                               absl::ToDoubleNanoseconds(absl::Now() - start))
            : failure));
  }
  return absl::OkStatus();
}

absl::StatusOr<Exit> RunLaunches(RunFlags flags, const ClientFlags& client) {
  ASSIGN_OR_RETURN(const auto contenders, ParseContenders(flags));
  for (const Contender& contender : contenders) {
    RETURN_IF_ERROR(LoadAttachments(contender.description.attach).status());
  }
  if (!flags.via.empty() && flags.collect.empty() &&
      flags.target_spool.empty()) {
    return Invalid("--via needs --collect or --target-spool");
  }
  if (flags.via.empty() && !flags.target_spool.empty()) {
    return Invalid("--target-spool needs --via");
  }
  LauncherOptions options = {.target_spool = flags.target_spool};
  ASSIGN_OR_RETURN(options.timeout,
                   About("--timeout", ParseDuration(flags.timeout)));
  if (options.timeout == absl::ZeroDuration()) {
    options.timeout = absl::InfiniteDuration();
  }
  ASSIGN_OR_RETURN(options.cool_timeout,
                   About("--cool-timeout", ParseDuration(flags.cool_timeout)));
  ASSIGN_OR_RETURN(const absl::Duration pause,
                   About("--pause", ParseDuration(flags.pause)));
  if (flags.cool_to != 0) options.cool_to_celsius = flags.cool_to;

  const Target target(flags.via, flags.outbox.sysfs);
  ASSIGN_OR_RETURN(
      options.identity,
      ReadIdentity(target, contenders[0].description.run.labels()));
  flags.outbox.for_another_device = target.remote();
  CatchStopSignals();
  ASSIGN_OR_RETURN(const auto outbox,
                   Outbox::Open(flags.outbox, client, options.identity));
  std::vector<Launcher> launchers;
  launchers.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    launchers.emplace_back(target, *outbox, options, contender);
  }
  int failed = 0;
  const absl::Status launched =
      LaunchAll(launchers, contenders, flags.repeat, pause, *outbox, &failed);
  if (!launched.ok()) PrintError(launched.message());
  if (failed > 0) PrintError(Counted(failed, "launch", "launches") + " failed");
  ASSIGN_OR_RETURN(const Exit exit, outbox->Finish());
  return launched.ok() && failed == 0 ? exit : Exit::kError;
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
      "The dump that it writes, a folder of them, or - for its output");
  add("--via", &flags.via, "PREFIX",
      "Reach the device through this, such as 'ssh HOST'");
  add("--target-spool", &flags.target_spool, "DIR",
      "With --via: where a runner with the agent library is to spool");
  add("--timeout", &flags.timeout, "DURATION",
      "Kill a launch after this long; 0s is never");
  add("--pause", &flags.pause, "DURATION", "Rest this long between launches");
  add("--cool-to", &flags.cool_to, "CELSIUS",
      "Before each launch, wait until the device is this cool")
      .InRange(1, 150);
  add("--cool-timeout", &flags.cool_timeout, "DURATION",
      "Launch anyway after waiting this long");
  add("--versus", &flags.versus, "COMMAND",
      "Another build's shell command, to take turns with");
  add("--versus-build", &flags.versus_build, "NAME", "That build");
  add("--versus-collect", &flags.versus_collect, "PATH",
      "Its dump, if not the same path");
  add("--versus-attach", &flags.versus_attach, "FILE", "Its --attach");
  flags.outbox.AddTo(command, client);
  flags.labels.AddTo(command);
  command.OnRun([&] { return RunLaunches(flags, client); });
}

}  // namespace fleetprof
