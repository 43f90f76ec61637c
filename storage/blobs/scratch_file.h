#ifndef FLEETPROF_STORAGE_BLOBS_SCRATCH_FILE_H_
#define FLEETPROF_STORAGE_BLOBS_SCRATCH_FILE_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/file.h"

namespace fleetprof {

// A blob on its way. Its name goes with this object. Failures are UNAVAILABLE.
class ScratchFile {
 public:
  // Makes `folder` again if it has been removed.
  static absl::StatusOr<std::unique_ptr<ScratchFile>> Create(
      const std::string& folder);
  ~ScratchFile();

  absl::Status Append(absl::string_view data);
  const std::string& path() const { return path_; }

 private:
  ScratchFile(std::string path, Descriptor file)
      : path_(std::move(path)), file_(std::move(file)) {}

  const std::string path_;
  const Descriptor file_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_BLOBS_SCRATCH_FILE_H_
