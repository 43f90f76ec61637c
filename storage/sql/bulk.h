#ifndef FLEETPROF_STORAGE_SQL_BULK_H_
#define FLEETPROF_STORAGE_SQL_BULK_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/cache.h"
#include "storage/artifact_store.h"
#include "storage/blobs/blob_store.h"
#include "storage/encoded_run.h"
#include "storage/sql/capacity.h"
#include "storage/sql/committer.h"
#include "storage/sql/pool.h"

namespace fleetprof::sql {

// Moves bulky data to blobs and back. A blob is durable before the row that
// names it. Safe to call from any thread.
class Bulk {
 public:
  // Uploads are gathered in the folder `scratch`.
  Bulk(BlobStore& blobs, Committer& committer, Pool& readers,
       std::string scratch)
      : blobs_(blobs),
        committer_(committer),
        readers_(readers),
        scratch_(std::move(scratch)) {}

  absl::StatusOr<std::unique_ptr<ArtifactWriter>> NewArtifact(
      Capacity& capacity);
  absl::StatusOr<Bytes> ReadArtifact(const std::string& sha256);
  absl::StatusOr<uint64_t> ArtifactSize(const std::string& sha256);

  // Stores the run's skeleton and, unless it is a small column, its original.
  absl::Status Offload(Arrival* arrival);
  // A run as it was put, by its id or a unique prefix.
  absl::StatusOr<EncodedRun> ReadRun(const std::string& id);

 private:
  class Upload;

  // Empty if there is no such artifact.
  absl::StatusOr<std::string> BlobOfArtifact(const std::string& sha256);
  absl::StatusOr<Bytes> ReadBlob(const std::string& name);
  absl::StatusOr<BlobName> WriteBlob(absl::string_view data);
  absl::Status AddArtifact(const BlobName& name, const std::string& path);
  absl::Status AddSkeleton(const SharedPart& skeleton);

  BlobStore& blobs_;
  Committer& committer_;
  Pool& readers_;
  const std::string scratch_;

  // When each was seen in the store. If one has gone since, its run puts it
  // back in the index itself.
  Cache<absl::Time> skeletons_;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_BULK_H_
