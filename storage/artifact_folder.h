#ifndef FLEETPROF_STORAGE_ARTIFACT_FOLDER_H_
#define FLEETPROF_STORAGE_ARTIFACT_FOLDER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/bytes.h"
#include "storage/run_store.h"

namespace fleetprof {

// Artifacts as files named by their SHA-256. Safe to call from any thread.
class ArtifactFolder {
 public:
  struct File {
    std::string sha256;
    uint64_t bytes = 0;
    absl::Time written;
  };

  explicit ArtifactFolder(std::string path) : path_(std::move(path)) {}

  // Creates the folder, and removes what interrupted uploads left in it.
  absl::Status Prepare();

  // The folder must outlive the writer.
  absl::StatusOr<std::unique_ptr<ArtifactWriter>> NewWriter() const;
  absl::StatusOr<Bytes> Read(const std::string& sha256) const;
  bool Has(const std::string& sha256) const;
  // FAILED_PRECONDITION if the artifact's file is missing.
  absl::Status Require(const v1::Artifact& artifact) const;
  std::string PathOf(const std::string& sha256) const {
    return path_ + "/" + sha256;
  }
  std::vector<File> Files() const;

 private:
  const std::string path_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_ARTIFACT_FOLDER_H_
