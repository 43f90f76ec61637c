#ifndef FLEETPROF_SCHEMA_CALLS_FOLDER_H_
#define FLEETPROF_SCHEMA_CALLS_FOLDER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "schema/attachment.h"

// A recording on disk, as a run.
namespace fleetprof::calls {

// calls.yaml or calls__N.yaml, also as .yml or gzipped.
bool IsStreamName(absl::string_view name);

// NAME.vmfb or NAME.pte.
bool IsModuleName(absl::string_view name);

// A folder that has a stream in it, or a YAML file that holds frames.
bool IsRecording(const std::string& path);

// The paths of a recording's streams, in the order of their numbers.
absl::StatusOr<std::vector<std::string>> FindStreams(const std::string& path);

// The paths of the streams and modules in a folder, in no order.
std::vector<std::string> FindStreamsAndModules(const std::string& folder);

// Whether a fleetprof recorder still has one of its streams open.
bool IsBeingRecorded(const std::string& path);

struct Recording {
  std::string name;  // Of its folder or stream.
  Bytes payload;     // As archive.h describes.
  // The files that its frames read and, for a folder, the other modules in it.
  // Equal files are here once.
  std::vector<Attachment> files;
};

// Reads a recording's folder, or one stream of it. The result rests on
// temporary files and not on memory. Unless `copy_files`, modules are mapped
// and must not shrink meanwhile. Nothing outside the folder is opened.
absl::StatusOr<Recording> PackRecording(const std::string& path,
                                        bool copy_files);

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_FOLDER_H_
