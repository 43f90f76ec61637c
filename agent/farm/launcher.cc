#include "agent/farm/launcher.h"

#include <filesystem>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "agent/upload/conversions.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "schema/formats/decode.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kCoolingPoll = absl::Seconds(1);

}  // namespace

Launcher::Launcher(const Target& target, Outbox& outbox,
                   LauncherOptions options, Contender contender)
    : target_(target),
      outbox_(outbox),
      options_(std::move(options)),
      contender_(std::move(contender)),
      reader_(contender_.description, SubmissionReader::Access::kCopy) {}

absl::StatusOr<device::Conditions> Launcher::WaitUntilCool() const {
  const absl::Time deadline = absl::Now() + options_.cool_timeout;
  for (bool said = false;; said = true) {
    ASSIGN_OR_RETURN(device::Conditions now, target_.ReadConditions());
    if (!options_.cool_to_celsius) return now;
    if (!now.temperature_celsius) {
      return Invalid(
          "--cool-to: the device has no temperature that can be read");
    }
    if (*now.temperature_celsius <= *options_.cool_to_celsius) return now;
    if (absl::Now() >= deadline) {
      PrintWarning(
          absl::StrFormat("still at %.1f °C after %s; launching anyway",
                          *now.temperature_celsius,
                          absl::FormatDuration(options_.cool_timeout)));
      return now;
    }
    if (!said) {
      PrintNote(absl::StrFormat("cooling from %.1f °C to %.1f °C",
                                *now.temperature_celsius,
                                *options_.cool_to_celsius));
    }
    if (WaitForStop(std::min(kCoolingPoll, deadline - absl::Now()))) {
      return absl::CancelledError("interrupted");
    }
  }
}

// What a command that has the agent library needs in order to report by itself.
Variables Launcher::VariablesFor(const std::string& launch_id) const {
  Labels labels = contender_.description.run.labels();
  labels.insert(options_.identity.begin(), options_.identity.end());
  std::string list;
  for (const auto& [name, value] : labels) {
    absl::StrAppend(&list, list.empty() ? "" : ",", name, "=",
                    absl::StrReplaceAll(value, {{"\\", "\\\\"}, {",", "\\,"}}));
  }
  // With a server of its own it would upload while it is measured. The build
  // under test then has no use for the server's secrets.
  Variables variables = {{"FLEETPROF_LAUNCH_ID", launch_id},
                         {"FLEETPROF_LABELS", list},
                         {"FLEETPROF_SERVER", ""},
                         {"FLEETPROF_TOKEN", ""},
                         {"FLEETPROF_TLS_CLIENT_KEY", ""}};
  if (!options_.target_spool.empty()) {
    variables["FLEETPROF_SPOOL"] = options_.target_spool;
  } else if (!contender_.collect.empty()) {
    // Or its inferences would be counted twice.
    variables["FLEETPROF_SPOOL"] = "";
  } else {
    std::error_code ignored;
    variables["FLEETPROF_SPOOL"] =
        std::filesystem::absolute(outbox_.spool().folder(), ignored);
  }
  return variables;
}

// Adds the launch's dumps to `runs`. Having none is a failure of the launch.
// One that cannot be read is an error, which does not cost the others.
absl::Status Launcher::Gather(const FileStates& before, LaunchResult* result,
                              std::vector<Submission>* runs) {
  if (contender_.collect.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const TempFolder mirror, TempFolder::Create());
  std::vector<std::string> dumps = {mirror.path() + "/output.log"};
  if (contender_.collect == "-") {
    RETURN_IF_ERROR(WriteFile(dumps[0], result->output));
  } else {
    ASSIGN_OR_RETURN(dumps, CollectDumps(target_, contender_.collect, before,
                                         mirror.path()));
  }
  const bool crashed = !result->failure.empty();
  if (dumps.empty() && !crashed) {
    result->failure = "it wrote no dump to " + contender_.collect;
  }
  absl::Status unreadable;
  for (const std::string& dump : dumps) {
    absl::StatusOr<Submission> run = reader_.Read(dump);
    if (!crashed) unreadable.Update(run.status());
    if (!run.ok()) continue;
    const absl::Status decoded =
        DecodePayload(run->payload, {run->run.context(), run->attachments})
            .status();
    if (!decoded.ok() && crashed) continue;
    // It is sent all the same, so that the spool keeps it with the reason.
    if (!decoded.ok())
      PrintWarning(About(run->run.source_name(), decoded).message());
    runs->push_back(*std::move(run));
  }
  return unreadable;
}

// Takes what a command with the library reported. Where nothing else is
// collected, a command that never reports is the wrong one, and one that stops
// doing so has failed.
absl::Status Launcher::CheckReported(const spool::Usage& before,
                                     LaunchResult* result) {
  if (!options_.target_spool.empty()) {
    RETURN_IF_ERROR(
        PullSpool(target_, options_.target_spool, outbox_).status());
  }
  if (!contender_.collect.empty()) return absl::OkStatus();
  spool::Usage now;
  RETURN_IF_ERROR(ToStatus(outbox_.spool().GetUsage(&now)));
  // The count of waiting runs would not tell, since uploads lower it meanwhile.
  const bool reported = now.last_sequence != before.last_sequence;
  ever_reported_ = ever_reported_ || reported;
  if (reported || !result->failure.empty()) return absl::OkStatus();
  if (now.dropped_runs > before.dropped_runs) {
    return absl::ResourceExhaustedError(
        "the command's runs were dropped, since the spool is full");
  }
  if (!ever_reported_) {
    return Invalid(
        "the command reported no run. If it writes a dump, name that with "
        "--collect PATH, or --collect - if it prints it; otherwise it needs "
        "the "
        "agent library");
  }
  result->failure = "it reported no run";
  return absl::OkStatus();
}

absl::StatusOr<std::string> Launcher::LaunchOnce() {
  ASSIGN_OR_RETURN(const device::Conditions start, WaitUntilCool());
  FileStates before;
  if (!contender_.collect.empty() && contender_.collect != "-") {
    ASSIGN_OR_RETURN(before, ReadFileStates(target_, contender_.collect));
  }
  const std::string& given = contender_.description.run.context().launch_id();
  const std::string launch_id = (given.empty() ? "" : given + "-") + RandomId();

  outbox_.SetHeld(true);
  spool::Usage usage;
  RETURN_IF_ERROR(ToStatus(outbox_.spool().GetUsage(&usage)));
  ASSIGN_OR_RETURN(LaunchResult result,
                   target_.Start({.command = contender_.command,
                                  .variables = VariablesFor(launch_id),
                                  .timeout = options_.timeout,
                                  .keep_output = contender_.collect == "-"}));
  const absl::StatusOr<device::Conditions> end = target_.ReadConditions();
  // Whatever the trouble, what there is gets recorded, such as a crash that
  // took the device down with it.
  std::vector<Submission> runs;
  absl::Status trouble = Gather(before, &result, &runs);
  if (trouble.ok()) trouble = CheckReported(usage, &result);

  if (runs.empty() && !result.failure.empty()) {
    runs.push_back({.run = contender_.description.run});
  }
  for (Submission& submission : runs) {
    v1::PushRequest& run = submission.run;
    run.clear_id();
    run.mutable_labels()->insert(options_.identity.begin(),
                                 options_.identity.end());
    v1::Context& context = *run.mutable_context();
    context.set_launch_id(launch_id);
    *context.mutable_conditions_before() = ToProto(start);
    if (end.ok()) *context.mutable_conditions_after() = ToProto(*end);
    if (!result.failure.empty()) {
      context.mutable_outcome()->set_result(v1::Outcome::RESULT_FAILED);
      context.mutable_outcome()->set_reason(ToValidUtf8(result.failure));
    }
    trouble.Update(outbox_.Add(std::move(submission)));
  }
  outbox_.SetHeld(false);
  RETURN_IF_ERROR(trouble);
  return result.failure;
}

}  // namespace fleetprof
