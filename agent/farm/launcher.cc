#include "agent/farm/launcher.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "agent/farm/collector.h"
#include "agent/farm/dumps.h"
#include "agent/upload/conversions.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/formats/decode.h"
#include "schema/metric_lines/reader.h"
#include "schema/pairs.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

// For a device that answers, and is gone again before the command starts.
constexpr int kMostFalseStarts = 3;

uint64_t DroppedRuns(const std::string& folder) {
  std::unique_ptr<spool::Spool> spool;
  spool::Usage usage;
  if (spool::Spool::Open({.folder = folder, .create = false}, &spool) ||
      spool->GetUsage(&usage)) {
    return 0;
  }
  return usage.dropped_runs;
}

}  // namespace

struct Launcher::Attempt {
  TempFolder folder;
  std::string launch_id;
  // Where a command with the library spools, or empty. It is no other launch's,
  // so that nothing gets out of one that must not count.
  std::string spool;
  absl::Time start_time;
  Stopwatch running;
  LeasedDevice::Readiness before;
  ExecutionResult result;
  std::vector<GatheredRun> runs;
  LaunchRecord record;

  void Fail(const std::string& why) {
    if (result.failure.empty()) result.failure = why;
  }
};

void LaunchRecord::SetLabel(absl::string_view name, const std::string& value) {
  for (Submission& one : runs) {
    (*one.run.mutable_labels())[std::string(name)] = value;
  }
}

Launcher::Launcher(LeasedDevice& device, Contender contender)
    : device_(device),
      contender_(std::move(contender)),
      patterns_(contender_.collect),
      reader_(contender_.description, SubmissionReader::Access::kCopy) {
  collects_output_ = std::erase(patterns_, "-") > 0;
  if (!contender_.target_spool.empty()) {
    patterns_.push_back(contender_.target_spool);
  }
}

// What a command that has the agent library needs in order to report by itself.
Variables Launcher::VariablesFor(const Attempt& attempt) const {
  Labels labels = contender_.description.run.labels();
  labels.insert(device_.labels().begin(), device_.labels().end());
  std::string list;
  for (const auto& [name, value] : labels) {
    absl::StrAppend(&list, list.empty() ? "" : ",", name, "=",
                    absl::StrReplaceAll(value, {{"\\", "\\\\"}, {",", "\\,"}}));
  }
  // With a server of its own it would upload while it is measured. The build
  // under test then has no use for the server's secrets.
  return {{"FLEETPROF_LAUNCH_ID", attempt.launch_id},
          {"FLEETPROF_LABELS", list},
          {"FLEETPROF_SPOOL", attempt.spool},
          {"FLEETPROF_SERVER", ""},
          {"FLEETPROF_TOKEN", ""},
          {"FLEETPROF_TLS_CLIENT_KEY", ""}};
}

absl::StatusOr<Execution> Launcher::Prepare(Attempt& attempt) {
  const Target& target = device_.target();
  std::vector<std::string> listings;
  listings.reserve(patterns_.size());
  for (const std::string& pattern : patterns_) {
    listings.push_back(ListingScript(target, pattern));
  }
  Execution execution = {
      .command = contender_.command,
      .variables = VariablesFor(attempt),
      .timeout = contender_.timeout,
      .has_time = device_.identity().has_time,
      .output = {.margin = device_.margin(),
                 .keep = collects_output_ || contender_.collect.empty(),
                 .text_only = collects_output_,
                 .quiet = contender_.quiet},
      .afterwards = StateScripts(target)};
  execution.afterwards.insert(execution.afterwards.end(), listings.begin(),
                              listings.end());
  ASSIGN_OR_RETURN(attempt.before, device_.Prepare(listings));
  attempt.start_time = absl::Now();
  attempt.running = {};
  return execution;
}

absl::Status Launcher::Start(Attempt& attempt) {
  for (int starts = 1;; ++starts) {
    ASSIGN_OR_RETURN(const Execution execution, Prepare(attempt));
    auto result = Execute(device_.target(), device_.lease(), execution);
    if (!absl::IsUnavailable(result.status()) || starts == kMostFalseStarts) {
      ASSIGN_OR_RETURN(attempt.result, std::move(result));
      return absl::OkStatus();
    }
    device_.NoteLost();
  }
}

// One that cannot be read is trouble, which does not cost the others.
void Launcher::ReadDump(const std::string& path, Attempt& attempt) {
  const bool crashed = !attempt.result.failure.empty();
  absl::StatusOr<Submission> run = reader_.Read(path);
  if (!crashed) attempt.record.trouble.Update(run.status());
  if (!run.ok()) return;
  run->run.clear_id();
  run->run.mutable_context()->set_launch_id(attempt.launch_id);
  const absl::StatusOr<Trace> trace =
      DecodePayload(run->payload, {run->run.context(), run->attachments});
  if (!trace.ok() && crashed) return;
  GatheredRun& gathered = attempt.runs.emplace_back(
      GatheredRun{.submission = *std::move(run), .readable = trace.ok()});
  if (!trace.ok()) {
    // It is sent all the same, so that the spool keeps it with the reason.
    PrintWarning(absl::StrCat(device_.margin(),
                              gathered.submission.run.source_name(), ": ",
                              trace.status().message()));
    return;
  }
  for (const Report& report : trace->reports) {
    for (const ReportedMetric& metric : report.metrics) {
      gathered.metrics.insert(metric.name);
    }
  }
}

absl::Status Launcher::GatherOutput(Attempt& attempt) {
  const std::string& output = attempt.result.output;
  if (output.empty() ||
      !(collects_output_ || absl::StrContains(output, kMetricLineMark) ||
        HoldsLogResults(output))) {
    return absl::OkStatus();
  }
  const std::string path = attempt.folder.path() + "/output.log";
  RETURN_IF_ERROR(WriteFile(path, output));
  ReadDump(path, attempt);
  return absl::OkStatus();
}

// Reads what the launch wrote, and makes sure that the lease held until then.
absl::Status Launcher::Gather(Attempt& attempt) {
  Mirror mirror(device_.target(), device_.lease(),
                attempt.folder.path() + "/mirror");
  std::vector<WrittenDumps> written;
  std::optional<WrittenSpool> spool;
  for (size_t i = 0; i < patterns_.size(); ++i) {
    const Listing before = ParseListing(attempt.before.outputs[i]);
    const Listing after =
        ParseListing(attempt.result.afterwards[kStateScripts + i]);
    if (i + 1 < patterns_.size() || contender_.target_spool.empty()) {
      written.emplace_back(patterns_[i], before, after, mirror);
    } else {
      spool.emplace(attempt.spool, before, after, mirror);
    }
  }
  if (!spool && !attempt.spool.empty()) {
    spool.emplace(attempt.spool, mirror);
    attempt.record.dropped_runs = DroppedRuns(attempt.spool);
  }
  RETURN_IF_ERROR(mirror.Copy());

  std::vector<std::string> dumps;
  std::set<fs::path> seen;
  std::string missing;
  for (size_t i = 0; i < written.size(); ++i) {
    ASSIGN_OR_RETURN(const auto found, written[i].Find());
    if (found.empty()) missing = "it wrote no dump to " + patterns_[i];
    for (const std::string& dump : found) {
      if (seen.insert(fs::path(dump).lexically_normal()).second) {
        dumps.push_back(dump);
      }
    }
  }
  RETURN_IF_ERROR(mirror.Copy());
  for (const std::string& dump : dumps) ReadDump(dump, attempt);
  if (spool) {
    std::vector<Submission> runs;
    attempt.record.trouble.Update(spool->Read(&runs, &attempt.record.spooled));
    for (Submission& run : runs) attempt.runs.push_back({std::move(run)});
  }
  RETURN_IF_ERROR(GatherOutput(attempt));
  if (collects_output_ && attempt.result.output.empty()) {
    missing = "it printed nothing";
  }
  attempt.Fail(missing);
  if (mirror.copied()) return absl::OkStatus();
  return device_.target().Run({device_.lease().RenewScript()}).status();
}

// Where nothing is collected, a command that never reports is the wrong one,
// and one that stops doing so has failed.
void Launcher::CheckReported(Attempt& attempt) {
  ever_reported_ = ever_reported_ || !attempt.runs.empty();
  if (!attempt.runs.empty() || !attempt.result.failure.empty() ||
      !attempt.record.trouble.ok()) {
    return;
  }
  if (attempt.record.dropped_runs > 0) {
    attempt.record.trouble = absl::ResourceExhaustedError(
        "the command's runs were dropped, since they do not fit in a spool");
    return;
  }
  if (ever_reported_) {
    attempt.Fail("it reported no run");
    return;
  }
  attempt.record.trouble = Invalid(
      "the command reported no run. If it writes a dump, name that with "
      "--collect PATH, or --collect - if it prints it; otherwise it needs "
      "FLEETPROF_METRIC lines or the agent library",
      attempt.spool.empty() ? ", with --target-spool" : "");
}

// Moves the runs to the record, with what is known of their launch.
void Launcher::Describe(Attempt& attempt) const {
  const ExecutionResult& result = attempt.result;
  if (result.failure.empty()) {
    AddLaunchMetrics(result, &attempt.runs);
  } else if (attempt.runs.empty()) {
    attempt.runs.push_back({{.run = contender_.description.run}});
    attempt.runs[0].submission.run.mutable_context()->clear_launch_id();
  }
  for (GatheredRun& gathered : attempt.runs) {
    v1::PushRequest& run = gathered.submission.run;
    run.mutable_labels()->insert(device_.labels().begin(),
                                 device_.labels().end());
    v1::Context& context = *run.mutable_context();
    if (context.launch_id().empty()) context.set_launch_id(attempt.launch_id);
    if (!context.has_device_time()) {
      *context.mutable_device_time() = ToTimestamp(attempt.start_time);
    }
    const v1::Context& given = contender_.description.run.context();
    if (given.has_build_time()) {
      *context.mutable_build_time() = given.build_time();
    }
    if (context.conditions_before().ByteSizeLong() == 0) {
      *context.mutable_conditions_before() = ToProto(attempt.before.conditions);
    }
    if (context.conditions_after().ByteSizeLong() == 0 &&
        !result.afterwards.empty()) {
      *context.mutable_conditions_after() =
          ToProto(ParseState(result.afterwards).conditions);
    }
    if (!result.failure.empty()) {
      context.mutable_outcome()->set_result(v1::Outcome::RESULT_FAILED);
      context.mutable_outcome()->set_reason(ToValidUtf8(result.failure));
    }
    attempt.record.runs.push_back(std::move(gathered.submission));
  }
  attempt.record.failure = result.failure;
  attempt.record.duration = attempt.running.elapsed();
}

absl::StatusOr<Launcher::Attempt> Launcher::NewAttempt() const {
  ASSIGN_OR_RETURN(TempFolder folder, TempFolder::Create());
  const std::string& given = contender_.description.run.context().launch_id();
  Attempt attempt = {
      .folder = std::move(folder),
      .launch_id = (given.empty() ? "" : given + "-") + RandomId(),
      .spool = contender_.target_spool};
  // Not beside `collect`, or the library's inferences would be counted twice.
  if (!device_.target().remote() && contender_.collect.empty()) {
    std::error_code ignored;
    attempt.spool = fs::absolute(attempt.folder.path(), ignored) / "spool";
  }
  return attempt;
}

absl::StatusOr<LaunchRecord> Launcher::Launch() {
  ASSIGN_OR_RETURN(Attempt attempt, NewAttempt());
  return Conclude(attempt, Start(attempt));
}

absl::StatusOr<std::array<LaunchRecord, 2>> Launcher::LaunchInTurns(
    const std::array<Launcher*, 2>& launchers, const TurnOptions& options) {
  LeasedDevice& device = launchers[0]->device_;
  std::vector<Attempt> attempts;
  std::array<std::optional<TurnTaker>, 2> takers;
  for (size_t i = 0; i < 2; ++i) {
    ASSIGN_OR_RETURN(Attempt attempt, launchers[i]->NewAttempt());
    ASSIGN_OR_RETURN(Execution execution, launchers[i]->Prepare(attempt));
    attempts.push_back(std::move(attempt));
    const std::string name = "`" + Printable(execution.command.back()) + "`";
    RETURN_IF_ERROR(takers[i]
                        .emplace(name, device.target(), device.lease(),
                                 std::move(execution), options.patience)
                        .Start());
  }
  ASSIGN_OR_RETURN(const TurnsTaken taken,
                   Alternate({&*takers[0], &*takers[1]}, options));

  // One writes its results only when the other's have been taken, so they may
  // use one path.
  std::array<LaunchRecord, 2> records;
  for (size_t i = 0; i < 2; ++i) {
    absl::StatusOr<ExecutionResult> result = takers[i]->Finish();
    const absl::Status status = result.status();
    if (result.ok()) attempts[i].result = *std::move(result);
    attempts[i].result.joules.reset();
    const std::vector<std::string>& listed = attempts[0].result.afterwards;
    if (i == 1 && !listed.empty() &&
        launchers[0]->patterns_ == launchers[1]->patterns_) {
      attempts[1].before.outputs.assign(listed.begin() + kStateScripts,
                                        listed.end());
    }
    // A device that went away between the two is a lost connection.
    ASSIGN_OR_RETURN(records[i], launchers[i]->Conclude(
                                     attempts[i], absl::IsUnavailable(status)
                                                      ? absl::OkStatus()
                                                      : status));
    if (taken.count == 0) continue;
    records[i].SetLabel(kTurnsLabel,
                        absl::StrCat(taken.count, "x", taken.length));
  }
  return records;
}

absl::StatusOr<LaunchRecord> Launcher::Conclude(Attempt& attempt,
                                                absl::Status status) {
  if (status.ok()) {
    const absl::Status gathered = attempt.result.afterwards.empty()
                                      ? absl::UnavailableError("")
                                      : Gather(attempt);
    if (absl::IsUnavailable(gathered)) {
      // The build may be what took the device down.
      device_.NoteLost();
      device_.RunLater(attempt.result.kill_script);
      attempt.runs.clear();
      attempt.record.spooled.clear();
      attempt.Fail("the connection was lost");
    } else if (absl::IsAborted(gathered)) {
      status = gathered;
    } else {
      attempt.record.trouble.Update(gathered);
    }
  }
  if (absl::IsAborted(status)) {
    device_.lease().Abandon();
    return absl::AbortedError(
        "the lease was lost during a launch, so nothing of that is stored");
  }
  RETURN_IF_ERROR(status);
  CheckReported(attempt);
  Describe(attempt);
  return std::move(attempt.record);
}

void Launcher::Stored(const LaunchRecord& record) {
  if (!device_.target().remote()) return;
  std::string paths;
  for (const std::string& path : record.spooled) {
    absl::StrAppend(&paths, " ", ShellQuoted(NotAnOption(path)));
    if (paths.size() > kMostPathBytes || &path == &record.spooled.back()) {
      device_.RunLater(
          device_.target().AsApp("rm -f" + std::exchange(paths, {})));
    }
  }
}

}  // namespace fleetprof
