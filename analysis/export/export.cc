#include "analysis/export/export.h"

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "analysis/calls/calls.h"
#include "analysis/export/writers.h"
#include "analysis/vela/model_explorer.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/calls/unpack.h"
#include "schema/etrecord/zip.h"

namespace fleetprof {
namespace {

absl::Status WriteOriginal(const LoadedRun& loaded, ExportJob* job) {
  RETURN_IF_ERROR(CheckHasOriginal(loaded.payload.view()));
  return job->write(loaded.payload.view());
}

absl::Status WriteModelExplorer(const LoadedRun& loaded, ExportJob* job) {
  ASSIGN_OR_RETURN(const std::string overlay, ModelExplorerOverlay(loaded));
  return job->write(overlay);
}

absl::StatusOr<std::vector<ExportedFile>> RecordingFiles(
    const LoadedRun& loaded) {
  RETURN_IF_ERROR(RequireRecording(loaded.run));
  ASSIGN_OR_RETURN(const auto folder,
                   calls::UnpackRecording(loaded.payload, loaded.attachments));
  std::vector<ExportedFile> files;
  files.reserve(folder.size());
  for (const auto& [path, content] : folder) files.push_back({path, content});
  return files;
}

constexpr std::array kExportFormats = {
    ExportFormat{"original", "the bytes that were pushed", WriteOriginal},
    ExportFormat{"chrome", "a timeline for Perfetto", WriteChromeTrace},
    ExportFormat{"pprof", "self times for pprof or Pyroscope", WritePprof},
    ExportFormat{"csv", "one row for each event", WriteEventsCsv},
    ExportFormat{"model-explorer", "NPU cycles to lay over a Vela model",
                 WriteModelExplorer},
    ExportFormat{"iree-calls", "a call recording's folder", nullptr,
                 RecordingFiles},
};

bool StaysInFolder(absl::string_view path) {
  for (const absl::string_view part : absl::StrSplit(path, '/')) {
    if (part.empty() || part == ".." || absl::StrContains(part, '\0')) {
      return false;
    }
  }
  return true;
}

}  // namespace

absl::Span<const ExportFormat> ExportFormats() { return kExportFormats; }

absl::StatusOr<const ExportFormat*> FindExportFormat(absl::string_view name) {
  std::string names;
  for (const ExportFormat& format : kExportFormats) {
    if (absl::EqualsIgnoreCase(name, format.name)) return &format;
    absl::StrAppend(&names, names.empty() ? "" : ", ", format.name);
  }
  return Invalid("there is no export format \"", Shorten(name, 40),
                 "\"; the formats are ", names);
}

absl::Status ExportFile(const ExportFormat& format, const LoadedRun& loaded,
                        ExportJob* job) {
  if (format.file != nullptr) return format.file(loaded, job);
  ASSIGN_OR_RETURN(const auto files, ExportFolder(format, loaded));
  ZipMembers members;
  size_t bytes = 0;
  for (const ExportedFile& file : files) {
    bytes += file.content.size();
    if (bytes > kGiB) {
      return Invalid("a zip file holds at most ", FormatBytes(kGiB),
                     "; use 'fleetprof export' with -o FOLDER");
    }
    members[file.path] = std::string(file.content.view());
  }
  ASSIGN_OR_RETURN(const std::string zip, WriteZip(members));
  return job->write(zip);
}

absl::StatusOr<std::vector<ExportedFile>> ExportFolder(
    const ExportFormat& format, const LoadedRun& loaded) {
  ASSIGN_OR_RETURN(std::vector<ExportedFile> files, format.folder(loaded));
  for (const ExportedFile& file : files) {
    if (!StaysInFolder(file.path)) {
      return Invalid("the run has a file \"", Shorten(file.path, 200),
                     "\" that would lie outside the folder");
    }
  }
  return files;
}

absl::Status CheckHasOriginal(absl::string_view payload) {
  if (!payload.empty()) return absl::OkStatus();
  return Invalid(
      "the run came as a list of times or as a failure, so it has no original "
      "file; export it as csv");
}

}  // namespace fleetprof
