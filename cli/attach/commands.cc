#include "cli/attach/commands.h"

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "agent/push/client.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/common/selection_flags.h"
#include "fleetprof/v1/attach.pb.h"
#include "proto/values.h"
#include "schema/artifacts/kind.h"
#include "schema/artifacts/load.h"

namespace fleetprof {
namespace {

constexpr int kShownRefusals = 5;

struct AttachFlags {
  std::vector<std::string> files;
  std::vector<std::string> runs;
  std::string program;
  SelectionFlags selection;
};

absl::Status DeclareProgram(const std::string& program,
                            v1::Artifact* artifact) {
  if (!IsSha256Hex(program)) {
    return Invalid(
        "--program takes the SHA-256 of a .pte: 64 hexadecimal digits");
  }
  if (artifact->program_sha256().empty()) {
    if (artifact->kind() == v1::ARTIFACT_KIND_ETRECORD) {
      artifact->set_program_sha256(program);
    }
  } else if (artifact->program_sha256() != program) {
    return Invalid(artifact->name(), " belongs to the program ",
                   artifact->program_sha256(), ", not to that of --program");
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::AttachRequest> AttachRequestOf(
    const AttachFlags& flags, const std::vector<Attachment>& files) {
  v1::AttachRequest request;
  const SelectionFlags& selection = flags.selection;
  if (selection.narrows()) {
    ASSIGN_OR_RETURN(*request.mutable_selection(), selection.Parse());
  }
  request.mutable_run_ids()->Add(flags.runs.begin(), flags.runs.end());
  for (const Attachment& file : files) {
    v1::Artifact& artifact = *request.add_artifacts() = file.artifact;
    if (!flags.program.empty()) {
      RETURN_IF_ERROR(
          DeclareProgram(absl::AsciiStrToLower(flags.program), &artifact));
    }
    if (artifact.program_sha256().empty() && !request.has_selection() &&
        flags.runs.empty()) {
      return Invalid(
          artifact.name(), ": this ", ArtifactKindName(artifact.kind()),
          " does not say which runs it is for; give --where or --run",
          artifact.kind() == v1::ARTIFACT_KIND_ETRECORD
              ? ", or attach it together with its .pte"
              : "");
    }
  }
  return request;
}

Table ArtifactTable(const v1::AttachResponse& answer) {
  Table table({"file", "kind", "stored", "program"});
  for (const v1::Artifact& artifact : answer.artifacts()) {
    table.AddRow(
        {artifact.name(), ArtifactKindName(artifact.kind()),
         ValueCell(static_cast<double>(artifact.size_bytes()), v1::UNIT_BYTES),
         artifact.program_sha256()});
  }
  return table;
}

std::string AttachText(const v1::AttachResponse& answer) {
  std::string text = absl::StrCat(
      ArtifactTable(answer).ToText(), "\nServes ",
      Counted(answer.attached_count() + answer.same_program_count(),
              "stored run"));
  if (!answer.artifacts().empty() &&
      !answer.artifacts(0).program_sha256().empty()) {
    text += ", and later ones that carry the program's hash";
  }
  return text + ".\n";
}

absl::StatusOr<Exit> Attach(const AttachFlags& flags,
                            const ClientFlags& client) {
  ASSIGN_OR_RETURN(const std::vector<Attachment> files,
                   LoadAttachments(flags.files));
  ASSIGN_OR_RETURN(const v1::AttachRequest request,
                   AttachRequestOf(flags, files));
  const std::unique_ptr<Channel> channel = client.Connect();
  RETURN_IF_ERROR(PushClient(*channel).Provide(files));
  ASSIGN_OR_RETURN(const auto answer,
                   channel->Call<v1::AttachResponse>("Ingest/Attach", request));
  for (const std::string& warning : answer.warnings()) PrintWarning(warning);
  for (int i = 0; i < answer.refused_size() && i < kShownRefusals; ++i) {
    PrintWarning(absl::StrCat("run ", answer.refused(i).id(), ": ",
                              answer.refused(i).reason()));
  }
  RETURN_IF_ERROR(client.Print(
      answer, [&] { return ArtifactTable(answer); },
      [&] { return AttachText(answer); }));
  return Exit::kSuccess;
}

}  // namespace

void AddAttachCommands(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "attach",
      "Give stored runs a program, an ETRecord or another shared file",
      "fleetprof attach convnet.pte convnet.etrecord --where "
      "model=convnet,build=42\n"
      "fleetprof attach debug_output.bin --run 3f2a");
  auto& flags = command.Own<AttachFlags>();
  command
      .Add("FILE", &flags.files,
           "A .pte, .bpte, ETRecord, debug buffer or Vela database. Files "
           "given together belong together")
      .Required();
  flags.selection.AddTo(command);
  command.Add("--run", &flags.runs, "A run that the files are for").Shown("ID");
  command
      .Add("--program", &flags.program,
           "The hash of the .pte that an ETRecord describes")
      .Shown("SHA256");
  client.AddTo(command);
  command.OnRun([&flags, &client] { return Attach(flags, client); });
}

}  // namespace fleetprof
