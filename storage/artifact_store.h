#ifndef FLEETPROF_STORAGE_ARTIFACT_STORE_H_
#define FLEETPROF_STORAGE_ARTIFACT_STORE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/bytes.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// Receives one artifact. Destroying it before Commit leaves nothing behind.
class ArtifactWriter {
 public:
  virtual ~ArtifactWriter() = default;
  virtual absl::Status Append(absl::string_view data) = 0;
  // Durable after OK. INVALID_ARGUMENT if the bytes have another hash.
  virtual absl::Status Commit(const std::string& sha256) = 0;
};

// What became of the artifacts that no run uses.
struct UnusedArtifacts {
  uint64_t dropped = 0;
  uint64_t dropped_bytes = 0;
  uint64_t kept_bytes = 0;
};

// The files that come with runs, by their hashes.
class ArtifactStore {
 public:
  virtual ~ArtifactStore() = default;

  virtual absl::StatusOr<std::unique_ptr<ArtifactWriter>> NewArtifact() = 0;
  // NOT_FOUND if there is no file with that hash.
  virtual absl::StatusOr<Bytes> ReadArtifact(const std::string& sha256) = 0;
  // The same without reading it. A file that is on another machine is taken to
  // be there.
  virtual absl::StatusOr<uint64_t> ArtifactSize(const std::string& sha256) = 0;

  // Ties stored artifacts to the runs with those ids. One that names a program
  // also serves every run with that program, and gives it to those of
  // `run_ids` that have none.
  virtual absl::Status Attach(const std::vector<v1::Artifact>& artifacts,
                              const std::vector<std::string>& run_ids) = 0;

  // Gives a run that is not yet stored the artifacts that serve its program.
  virtual absl::Status AddProgramArtifacts(v1::Run* run) = 0;

  // Frees `wanted_bytes`, if it can, by dropping the oldest of the artifacts
  // that came before `uploaded_before` and still wait for a run.
  virtual absl::StatusOr<UnusedArtifacts> DropUnusedArtifacts(
      absl::Time uploaded_before, uint64_t wanted_bytes) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_ARTIFACT_STORE_H_
