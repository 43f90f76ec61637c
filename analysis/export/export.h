#ifndef FLEETPROF_ANALYSIS_EXPORT_EXPORT_H_
#define FLEETPROF_ANALYSIS_EXPORT_EXPORT_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "analysis/run_view.h"
#include "base/bytes.h"

// A run in another tool's format. A new format is a function and one line in
// the table of export.cc.
namespace fleetprof {

// Where an export goes, and how it is made.
struct ExportJob {
  // Takes the next bytes. It is not called before the run is known to suit.
  std::function<absl::Status(absl::string_view)> write;
  // If finite, the date to give a profile in place of the run's own.
  absl::Time restamp = absl::InfinitePast();
  // Receives what was assumed or left out.
  std::vector<std::string> warnings;
};

struct ExportedFile {
  std::string path;  // Inside the folder.
  Bytes content;
};

// A format is one file or a folder, and has the function for that. A run that
// does not suit it gives INVALID_ARGUMENT.
struct ExportFormat {
  const char* name = "";
  const char* summary = "";
  absl::Status (*file)(const LoadedRun&, ExportJob*) = nullptr;
  absl::StatusOr<std::vector<ExportedFile>> (*folder)(const LoadedRun&) =
      nullptr;
};

absl::Span<const ExportFormat> ExportFormats();

// INVALID_ARGUMENT, listing the formats, if none has that name.
absl::StatusOr<const ExportFormat*> FindExportFormat(absl::string_view name);

// Writes one file. A folder is written as a zip file.
absl::Status ExportFile(const ExportFormat& format, const LoadedRun& loaded,
                        ExportJob* job);

// The files of a format that is a folder. No path leads out of the folder.
absl::StatusOr<std::vector<ExportedFile>> ExportFolder(
    const ExportFormat& format, const LoadedRun& loaded);

// INVALID_ARGUMENT if the run came as a list of times or a bare failure.
absl::Status CheckHasOriginal(absl::string_view payload);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_EXPORT_EXPORT_H_
