#include "agent/runner/command.h"

#include <filesystem>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "agent/runner/calls.h"
#include "agent/runner/flags.h"
#include "agent/runner/measurement.h"
#include "agent/runner/print.h"
#include "agent/runner/publisher.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "fleetprof/turns.h"
#include "schema/artifacts/load.h"

namespace fleetprof::runner {
namespace {

constexpr char kSummary[] =
    "Runs an ExecuTorch program, checks its outputs and reports to fleetprof.\n"
    "\n"
    "Example:\n"
    "  fleetprof-runner mlp.bpte --repeat 50 --build 42 --server farm:7470\n"
    "  fleetprof-runner --replay calls/\n";

struct AllFlags {
  RunnerFlags runner;
  OutboxFlags outbox;
  ClientFlags client;
};

// The model is named after the file, unless the user named it.
absl::Status IdentifyProgram(const ProgramFile& file,
                             const std::vector<Attachment>& attachments,
                             Request& request) {
  const std::string hash = Sha256Hex(file.bundle.program);
  v1::PushRequest& base = request.runs.base;
  for (const Attachment& attachment : attachments) {
    const std::string& owner = attachment.artifact.program_sha256();
    if (owner.empty() || owner == hash) continue;
    return Invalid(attachment.artifact.name(),
                   " belongs to another program than ", request.program_path);
  }
  base.mutable_context()->set_program_sha256(hash);
  const std::string stem =
      ToValidUtf8(std::filesystem::path(request.program_path).stem().string());
  base.mutable_labels()->insert({"model", stem});
  // In a recording, a dot ends the module's name.
  request.measurement.module_name = absl::StrReplaceAll(stem, {{".", "_"}});
  return absl::OkStatus();
}

void SetUpObservers(const RunnerFlags& flags, const ProgramFile& file,
                    MeasurementOptions& options) {
  const absl::string_view program = file.bundle.program;
  options.calls = CallRecorder({.folder = flags.save_calls}).NewContext();
  options.calls.LoadModule(options.module_name,
                           {program.data(), program.size()});
  if (flags.print_output) {
    options.on_outputs = [](const CaseReport& source, auto outputs) {
      std::cerr << DescribeOutputs(source, outputs);
    };
  }
}

absl::StatusOr<Exit> RunProgram(const Runtime& runtime, const AllFlags& flags) {
  ASSIGN_OR_RETURN(Request request, flags.runner.Parse());
  const std::string& path = request.program_path;
  ASSIGN_OR_RETURN(const ProgramFile file, ProgramFile::Read(path));
  ASSIGN_OR_RETURN(auto attachments, LoadAttachments(request.attach));
  RETURN_IF_ERROR(IdentifyProgram(file, attachments, request));

  Publisher publisher(
      {flags.runner.etdump_path, flags.runner.debug_output_path},
      std::move(attachments));
  RunBuilder runs(request.runs, runtime, [&publisher](Submission run) {
    return publisher.Publish(std::move(run));
  });
  ASSIGN_OR_RETURN(
      const auto engine,
      About(path, runtime.open(file.bundle.program, runs.tracer())));
  ASSIGN_OR_RETURN(const auto plans,
                   About(path, Plan(file.bundle, engine->Methods(),
                                    request.method, request.test_case)));
  if (Turns::Asked() && plans.size() > 1) {
    return Invalid(path,
                   " has several methods, and one can take turns; name it with "
                   "--method_name");
  }
  SetUpObservers(flags.runner, file, request.measurement);
  RETURN_IF_ERROR(
      publisher.Open(flags.outbox, flags.client, request.runs.base.labels()));

  Report report;
  Measurement measurement(request.measurement, *engine, runs);
  absl::Status status;
  for (size_t i = 0; i < plans.size() && status.ok(); ++i) {
    status = measurement.Measure(plans[i], &report);
  }
  status.Update(runs.Flush());
  report.set_program_sha256(request.runs.base.context().program_sha256());
  report.set_dropped_events(static_cast<double>(runs.dropped_events()));
  if (runs.dropped_events() > 0) {
    PrintWarning("dropped " + Counted(runs.dropped_events(), "event") +
                 "; raise --trace-memory or, for tensors, --debug_buffer_size");
  }
  status.Update(flags.client.Print(report, [&] { return ToTable(report); }));
  status.Update(publisher.Close());
  RETURN_IF_ERROR(status);
  return ExitOf(report);
}

absl::StatusOr<Exit> RunReplay(const Runtime& runtime, const AllFlags& flags) {
  RETURN_IF_ERROR(flags.runner.Parse().status());
  if (flags.client.format != "table") {
    return Invalid("--replay prints only text; leave out --format");
  }
  const ReplayReport report =
      ReplayOn(runtime, flags.runner.replay, flags.runner.tolerance);
  RETURN_IF_ERROR(WriteFile("-", report.ToText()));
  return static_cast<Exit>(report.ExitStatus());
}

}  // namespace

int RunnerMain(const Runtime& runtime, int argc, char** argv) {
  std::vector<std::string> arguments(argv, argv + argc);
  std::vector<char*> pointers;
  for (std::string& argument : arguments) {
    argument = RespellGflag(argument);
    pointers.push_back(argument.data());
  }
  AllFlags flags;
  const auto describe = [&](Command& command) {
    flags.runner.AddTo(command);
    flags.outbox.AddTo(command, flags.client);
    command.OnRun([&] {
      return flags.runner.replay.empty() ? RunProgram(runtime, flags)
                                         : RunReplay(runtime, flags);
    });
  };
  return Command::Main("fleetprof-runner", kSummary, describe, argc,
                       pointers.data());
}

}  // namespace fleetprof::runner
