#include "cli/verify/commands.h"

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "analysis/verify/fleet_check.h"
#include "analysis/verify/verify.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/common/selection_flags.h"
#include "cli/common/target.h"
#include "cli/verify/print.h"
#include "schema/artifacts/load.h"
#include "schema/calls/folder.h"
#include "schema/source/label_flags.h"

namespace fleetprof {
namespace {

struct VerifyFlags {
  std::string target;
  std::string against;
  std::vector<std::string> against_attach;
  std::string method;
  int64_t test_case = 0;
  double rtol = Tolerance().relative;
  double atol = Tolerance().absolute;
  Flag test_case_flag = Flag(nullptr);
  LabelFlags reading;
  SelectionFlags selection;
};

v1::VerifyRequest RequestOf(const VerifyFlags& flags) {
  v1::VerifyRequest request;
  request.set_method(flags.method);
  if (flags.test_case_flag.given()) {
    request.set_test_case(static_cast<int32_t>(flags.test_case));
  }
  request.set_rtol(flags.rtol);
  request.set_atol(flags.atol);
  return request;
}

absl::StatusOr<Exit> AskServer(const v1::VerifyRequest& request,
                               const ClientFlags& client) {
  ASSIGN_OR_RETURN(
      const auto answer,
      client.Connect()->Call<v1::VerifyResponse>("Query/Verify", request));
  return PrintVerification(answer, client);
}

// Of two debug buffers for two runs, the second is the other run's.
absl::Status HandOverSecondBuffer(std::vector<std::string>* own,
                                  std::vector<std::string>* other) {
  bool has_buffer = false;
  for (auto path = own->begin(); path != own->end(); ++path) {
    ASSIGN_OR_RETURN(const auto files, LoadAttachments({*path}));
    if (files.front().artifact.kind() != v1::ARTIFACT_KIND_DEBUG_BUFFER ||
        !std::exchange(has_buffer, true)) {
      continue;
    }
    other->push_back(*path);
    own->erase(path);
    break;
  }
  return absl::OkStatus();
}

absl::StatusOr<Exit> CompareRuns(const VerifyFlags& flags, RunDescription own,
                                 const ClientFlags& client) {
  RunDescription other = {.run = own.run, .attach = flags.against_attach};
  if (other.attach.empty() && own.attach.size() > 1) {
    RETURN_IF_ERROR(HandOverSecondBuffer(&own.attach, &other.attach));
  }
  ASSIGN_OR_RETURN(const LoadedRun loaded,
                   LoadTarget(flags.target, own, client));
  ASSIGN_OR_RETURN(const LoadedRun reference,
                   LoadTarget(flags.against, other, client));
  const absl::StatusOr<v1::VerifyResponse> answer =
      VerifyAgainstRun(loaded, reference, RequestOf(flags));
  if (!answer.ok() && !own.attach.empty() && other.attach.empty()) {
    PrintNote(
        "--attach is for TARGET; give the other run its files with "
        "--against-attach");
  }
  RETURN_IF_ERROR(answer.status());
  return PrintVerification(*answer, client);
}

absl::StatusOr<Exit> CheckFolder(const VerifyFlags& flags,
                                 const RunDescription& description,
                                 const ClientFlags& client) {
  ASSIGN_OR_RETURN(FleetCheck check, FleetCheck::Create(RequestOf(flags)));
  int unreadable = 0;
  RETURN_IF_ERROR(ForEachLocalRun(
      flags.target, description,
      [&check](const LoadedRun& loaded) { return check.Add(loaded); },
      &unreadable));
  ASSIGN_OR_RETURN(const Exit exit,
                   PrintVerification(std::move(check).Finish(), client));
  return unreadable > 0 && exit != Exit::kFinding ? Exit::kError : exit;
}

absl::StatusOr<Exit> Verify(const VerifyFlags& flags,
                            const ClientFlags& client) {
  ASSIGN_OR_RETURN(const RunDescription description, flags.reading.Parse());
  v1::VerifyRequest request = RequestOf(flags);
  const SelectionFlags& selection = flags.selection;
  const bool selects = selection.narrows();
  const bool attaches =
      !description.attach.empty() || !flags.against_attach.empty();
  if (selects == !flags.target.empty()) {
    return Invalid(
        "give either one TARGET, or --where or --since to pick stored runs");
  }
  if (flags.against.empty() && !flags.against_attach.empty()) {
    return Invalid("--against-attach needs --against");
  }
  if (selects) {
    if (attaches || !flags.against.empty()) {
      return Invalid(
          "--attach and --against need a TARGET; give stored runs their files "
          "with `fleetprof attach`");
    }
    ASSIGN_OR_RETURN(*request.mutable_selection(), selection.Parse());
    return AskServer(request, client);
  }
  if (!attaches && !IsLocal(flags.target) &&
      (flags.against.empty() || !IsLocal(flags.against))) {
    request.set_id(flags.target);
    request.set_against(flags.against);
    return AskServer(request, client);
  }
  if (!flags.against.empty()) return CompareRuns(flags, description, client);
  if (std::error_code missing;
      std::filesystem::is_directory(flags.target, missing) &&
      !calls::IsRecording(flags.target)) {
    return CheckFolder(flags, description, client);
  }
  ASSIGN_OR_RETURN(const LoadedRun loaded,
                   LoadTarget(flags.target, description, client));
  return VerifyAndPrint(loaded, request, client);
}

}  // namespace

void AddVerifyCommands(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "verify", "Check that runs computed the right outputs",
      "fleetprof verify mlp.etdp --attach debug_output.bin --attach mlp.bpte "
      "--test-case 0\n"
      "fleetprof verify 3f2a --against 9c41\n"
      "fleetprof verify --where model=mlp,build=42");
  auto& flags = command.Own<VerifyFlags>();
  command.Add("TARGET", &flags.target, "A run id, or a local file or folder");
  command
      .Add("--against", &flags.against,
           "Compare with this run, and name the first operator that diverges")
      .Shown("TARGET");
  command
      .Add("--against-attach", &flags.against_attach,
           "A file of that run, such as its debug buffer")
      .Shown("FILE");
  command
      .Add("--method", &flags.method,
           "The method that ran (default: the run's)")
      .Shown("M");
  flags.test_case_flag =
      command
          .Add("--test-case", &flags.test_case,
               "The bundled test case that was the input (default: the run's)")
          .Shown("N")
          .InRange(0, std::numeric_limits<int32_t>::max());
  command.Add("--rtol", &flags.rtol, "The relative tolerance");
  command.Add("--atol", &flags.atol, "The absolute tolerance");
  flags.reading.AddReadingFlagsTo(command);
  flags.selection.AddTo(command);
  client.AddTo(command);
  command.OnRun([&flags, &client] { return Verify(flags, client); });
}

}  // namespace fleetprof
