#include "cli/export/commands.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "analysis/export/export.h"
#include "analysis/tables/csv.h"
#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/common/selection_flags.h"
#include "cli/common/target.h"
#include "fleetprof/v1/runs.pb.h"
#include "schema/source/label_flags.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

struct ExportFlags {
  std::string target;
  std::string to;
  std::string output;
  bool restamp = false;
  SelectionFlags selection;
  LabelFlags reading;
};

// Opens its file at the first bytes, so that a run that cannot be exported
// leaves an earlier export as it was.
class Output {
 public:
  explicit Output(std::string path) : path_(std::move(path)) {}

  absl::Status Write(absl::string_view data) {
    if (path_ == "-") return WriteAll(STDOUT_FILENO, data, "standard output");
    if (file_.get() < 0) {
      ASSIGN_OR_RETURN(file_, OpenFile(path_, O_WRONLY | O_CREAT | O_TRUNC));
    }
    return WriteAll(file_.get(), data, path_);
  }

 private:
  std::string path_;
  Descriptor file_;
};

absl::Status RefuseToOverwrite(std::vector<std::string> inputs,
                               const ExportFlags& flags) {
  inputs.push_back(flags.target);
  for (const std::string& input : inputs) {
    std::error_code missing;
    if (fs::equivalent(input, flags.output, missing)) {
      return Invalid(flags.output,
                     ": the export would overwrite its own input");
    }
  }
  return absl::OkStatus();
}

absl::Status WriteFolder(const ExportFormat& format, const LoadedRun& loaded,
                         const std::string& folder) {
  std::error_code missing;
  if (fs::exists(folder, missing) && !fs::is_empty(folder, missing)) {
    return Invalid(folder, ": it exists; ", format.name,
                   " needs a new or empty folder");
  }
  ASSIGN_OR_RETURN(const auto files, ExportFolder(format, loaded));
  for (const ExportedFile& file : files) {
    const fs::path path = fs::path(folder) / file.path;
    RETURN_IF_ERROR(MakeFolders(path.parent_path()));
    RETURN_IF_ERROR(WriteFile(path, file.content.view()));
  }
  return absl::OkStatus();
}

// A stored original needs neither decoding nor the run's artifacts.
absl::Status DownloadOriginal(const ExportFlags& flags,
                              const ClientFlags& client) {
  v1::DownloadRunRequest request;
  request.set_id(flags.target);
  ASSIGN_OR_RETURN(const std::string payload,
                   client.Connect()->Download("Query/DownloadRun", request));
  RETURN_IF_ERROR(About(flags.target, CheckHasOriginal(payload)));
  return Output(flags.output).Write(payload);
}

absl::Status ExportRun(const ExportFlags& flags, const ClientFlags& client) {
  ASSIGN_OR_RETURN(const ExportFormat* format, FindExportFormat(flags.to));
  ASSIGN_OR_RETURN(const RunDescription description, flags.reading.Parse());
  RETURN_IF_ERROR(RefuseToOverwrite(description.attach, flags));
  if (absl::string_view(format->name) == "original" && !IsLocal(flags.target)) {
    return DownloadOriginal(flags, client);
  }
  ASSIGN_OR_RETURN(const LoadedRun loaded,
                   LoadTarget(flags.target, description, client));
  if (format->folder != nullptr && flags.output != "-") {
    return WriteFolder(*format, loaded, flags.output);
  }
  Output output(flags.output);
  ExportJob job = {.write = [&output](absl::string_view data) {
    return output.Write(data);
  }};
  if (flags.restamp) job.restamp = absl::Now();
  const absl::Status status = ExportFile(*format, loaded, &job);
  for (const std::string& warning : job.warnings) PrintWarning(warning);
  return absl::IsInvalidArgument(status) ? About(flags.target, status) : status;
}

absl::StatusOr<Exit> ExportSelection(const ExportFlags& flags,
                                     const ClientFlags& client) {
  if (flags.to != "csv") {
    return Invalid(
        "--to ", flags.to,
        " is for one run; give its id, or export the selection as csv");
  }
  ASSIGN_OR_RETURN(const RunDescription description, flags.reading.Parse());
  if (SaysHowToRead(description)) {
    return Invalid(
        "flags that say how to read a run need a TARGET; `fleetprof attach` "
        "adds files to stored runs");
  }
  v1::StreamTableRequest request;
  ASSIGN_OR_RETURN(*request.mutable_selection(), flags.selection.Parse());
  Output output(flags.output);
  bool empty = true;
  const auto write = [&](const v1::TableBatch& batch) -> absl::Status {
    for (const std::string& warning : batch.warnings()) PrintWarning(warning);
    if (batch.row_count() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::string text,
                     BatchToCsv(batch, std::exchange(empty, false)));
    return output.Write(text);
  };
  const absl::Status status = client.Connect()->ForEachAnswer<v1::TableBatch>(
      "Query/StreamEventTable", request, write);
  RETURN_IF_ERROR(empty ? status : About("the export is incomplete", status));
  if (empty) PrintNote("There are no events, so nothing was written.");
  return empty ? Exit::kNoAnswer : Exit::kSuccess;
}

absl::StatusOr<Exit> Export(const ExportFlags& flags,
                            const ClientFlags& client) {
  if (flags.selection.narrows() == !flags.target.empty()) {
    return Invalid(
        "give either one TARGET, or --where or --since to pick stored runs");
  }
  if (flags.target.empty()) return ExportSelection(flags, client);
  RETURN_IF_ERROR(ExportRun(flags, client));
  return Exit::kSuccess;
}

}  // namespace

void AddExportCommands(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "export",
      "Write a run in another tool's format, or many runs' events as CSV",
      "fleetprof export 3f2a --to chrome -o trace.json\n"
      "fleetprof export convnet.etdp --attach convnet.etrecord --to pprof "
      "-o convnet.pb.gz\n"
      "fleetprof export --where model=mv2 --since 7d --to csv -o events.csv");
  auto& flags = command.Own<ExportFlags>();
  std::vector<std::string> names;
  std::string help = "The format:";
  for (const ExportFormat& format : ExportFormats()) {
    names.emplace_back(format.name);
    absl::StrAppend(&help, "\n  ", format.name, ": ", format.summary);
  }
  command.Add("TARGET", &flags.target, "A run id, or a local file or folder");
  command.Add("--to", &flags.to, help).OneOf(names).Required();
  command
      .Add("-o,--output", &flags.output, "Where to write; - is standard output")
      .Shown("PATH")
      .Required();
  command.Add("--restamp", &flags.restamp,
              "Date a pprof profile now, as Pyroscope needs");
  flags.selection.AddTo(command);
  flags.reading.AddReadingFlagsTo(command);
  client.AddTo(command);
  command.OnRun([&flags, &client] { return Export(flags, client); });
}

}  // namespace fleetprof
