#ifndef FLEETPROF_SERVER_FILES_DROPPED_FILES_H_
#define FLEETPROF_SERVER_FILES_DROPPED_FILES_H_

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/file.h"
#include "fleetprof/v1/runs.pb.h"
#include "schema/source/submission.h"
#include "server/ingest/ingester.h"

namespace fleetprof {

// Files and folders that a browser sends together. They are laid out in a
// temporary folder, and then read as `fleetprof push` reads them.
class DroppedFiles {
 public:
  static absl::StatusOr<DroppedFiles> Create(const Caller& caller);

  // Starts a file, whose `path` is relative and stays within the drop.
  absl::Status Begin(const std::string& path);
  absl::Status Append(absl::string_view data);

  // Stores each run, with what `flags` say on top of its sidecar. A program,
  // ETRecord or the like that is in no folder and in no sidecar is attached to
  // them all. A bad file is reported, and the rest go on.
  absl::StatusOr<v1::PushFilesResponse> Push(v1::PushRequest flags,
                                             Ingester& ingester,
                                             ArtifactStore& store);

 private:
  DroppedFiles(TempFolder folder, const Caller& caller);

  // `text` with the sender's own paths.
  std::string AsSent(absl::string_view text) const;
  absl::StatusOr<RunDescription> SidecarOf(const std::string& run) const;
  absl::StatusOr<v1::PushResponse> PushRun(const std::string& run,
                                           SubmissionReader& reader,
                                           Ingester& ingester,
                                           ArtifactStore& store);

  TempFolder folder_;
  std::string root_;  // Ends in a slash.
  Caller caller_;
  Pool::Lease disk_;
  size_t bytes_ = 0;
  std::vector<std::string> paths_;
  Descriptor file_;
  std::set<std::string> uploaded_;  // Artifacts' hashes.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FILES_DROPPED_FILES_H_
