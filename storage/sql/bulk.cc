#include "storage/sql/bulk.h"

#include <utility>

#include "absl/time/clock.h"
#include "base/compression.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/pieces.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/blobs/scratch_file.h"
#include "storage/sql/artifacts.h"
#include "storage/sql/reader.h"

namespace fleetprof::sql {
namespace {

// Up to here a column costs the database far less than a request would.
constexpr size_t kMaxIndexedPositionBytes = 256 * kKiB;
constexpr absl::Duration kSkeletonMemory = absl::Seconds(10);

absl::StatusOr<std::string> FindArtifact(Connection& connection,
                                         const std::string& sha256) {
  ASSIGN_OR_RETURN(
      const auto blobs,
      connection.Query("SELECT blob FROM artifacts WHERE sha256 = ?1", sha256)
          .FirstColumn());
  return blobs.empty() ? "" : blobs[0];
}

absl::Status NoSuchArtifact(const std::string& sha256) {
  return absl::NotFoundError("no artifact has the SHA-256 " +
                             Shorten(sha256, 80));
}

}  // namespace

class Bulk::Upload : public ArtifactWriter {
 public:
  Upload(Bulk& bulk, Capacity& capacity, std::unique_ptr<ScratchFile> file)
      : bulk_(bulk), capacity_(capacity), file_(std::move(file)) {}

  absl::Status Append(absl::string_view data) override {
    bytes_ += data.size();
    if (bytes_ > kMaxArtifactBytes) {
      return Invalid("the artifact is larger than the limit of ",
                     FormatBytes(kMaxArtifactBytes));
    }
    RETURN_IF_ERROR(capacity_.AdmitFile(bytes_, /*whole=*/false));
    hash_.Add(data);
    return file_->Append(data);
  }

  absl::Status Commit(const std::string& sha256) override {
    if (const std::string actual = hash_.Finish(); actual != sha256) {
      return Invalid("the uploaded bytes have the SHA-256 ", actual, ", not \"",
                     Shorten(sha256, 80), "\"");
    }
    RETURN_IF_ERROR(capacity_.AdmitFile(bytes_, /*whole=*/true));
    return bulk_.AddArtifact(BlobName::New(sha256, bytes_), file_->path());
  }

 private:
  Bulk& bulk_;
  Capacity& capacity_;
  const std::unique_ptr<ScratchFile> file_;
  Sha256 hash_;
  uint64_t bytes_ = 0;
};

absl::StatusOr<std::unique_ptr<ArtifactWriter>> Bulk::NewArtifact(
    Capacity& capacity) {
  ASSIGN_OR_RETURN(auto file, ScratchFile::Create(scratch_));
  return std::make_unique<Upload>(*this, capacity, std::move(file));
}

absl::StatusOr<std::string> Bulk::BlobOfArtifact(const std::string& sha256) {
  ASSIGN_OR_RETURN(const Pool::Lease connection, readers_.Begin());
  return FindArtifact(*connection, sha256);
}

absl::StatusOr<Bytes> Bulk::ReadBlob(const std::string& name) {
  ASSIGN_OR_RETURN(const BlobName parsed, ParseBlobName(name));
  return blobs_.Read(parsed);
}

absl::StatusOr<BlobName> Bulk::WriteBlob(absl::string_view data) {
  BlobName name = BlobName::New(Sha256Hex(data), data.size());
  RETURN_IF_ERROR(blobs_.Write(name, data));
  return name;
}

absl::StatusOr<Bytes> Bulk::ReadArtifact(const std::string& sha256) {
  ASSIGN_OR_RETURN(const std::string blob, BlobOfArtifact(sha256));
  if (!blob.empty()) {
    absl::StatusOr<Bytes> content = ReadBlob(blob);
    if (!absl::IsNotFound(content.status())) return content;
  }
  return NoSuchArtifact(sha256);
}

absl::StatusOr<uint64_t> Bulk::ArtifactSize(const std::string& sha256) {
  ASSIGN_OR_RETURN(const std::string blob, BlobOfArtifact(sha256));
  const std::optional<BlobName> name = BlobName::Parse(blob);
  if (!name || blobs_.IsKnownLost(*name)) return NoSuchArtifact(sha256);
  return name->bytes;
}

absl::Status Bulk::AddArtifact(const BlobName& name, const std::string& path) {
  // Uploading an artifact again mends it, and otherwise changes nothing.
  ASSIGN_OR_RETURN(std::string damaged, BlobOfArtifact(name.sha256));
  if (!damaged.empty()) {
    const absl::StatusOr<Bytes> old = ReadBlob(damaged);
    if (absl::IsUnavailable(old.status())) return old.status();
    if (old.ok() && HashOf(*old) == name.sha256) damaged.clear();
  }
  RETURN_IF_ERROR(blobs_.WriteFrom(name, path));
  absl::Status refusal;
  bool adopted = false;
  RETURN_IF_ERROR(committer_.Run([&](Transaction& transaction) -> absl::Status {
    refusal = transaction.CheckFresh(name);
    if (!refusal.ok()) return absl::OkStatus();
    Connection& connection = transaction.connection();
    ASSIGN_OR_RETURN(std::string blob, FindArtifact(connection, name.sha256));
    adopted = blob.empty() || blob == damaged;
    if (adopted) {
      RETURN_IF_ERROR(transaction.Release({blob}));
      blob = transaction.Adopt(name);
    }
    return connection.Execute(
        "INSERT INTO artifacts VALUES (?1, ?2, ?3) "
        "ON CONFLICT (sha256) DO UPDATE SET blob = ?2, keep_until_us = ?3",
        name.sha256, blob,
        absl::ToUnixMicros(absl::Now() + kUnusedArtifactLife));
  }));
  if (!adopted) blobs_.Remove(name).IgnoreError();  // Or else it is swept.
  return refusal;
}

absl::Status Bulk::AddSkeleton(const SharedPart& skeleton) {
  const auto seen = skeletons_.Find(skeleton.sha256);
  if (seen != nullptr && absl::Now() - *seen < kSkeletonMemory)
    return absl::OkStatus();
  int64_t id = 0;
  {
    ASSIGN_OR_RETURN(const Pool::Lease connection, readers_.Begin());
    ASSIGN_OR_RETURN(
        id, connection->Integer("SELECT id FROM shared_parts WHERE sha256 = ?1",
                                skeleton.sha256));
  }
  if (id == 0) {
    ASSIGN_OR_RETURN(const BlobName name,
                     WriteBlob(ZstdCompress(skeleton.data.view())));
    absl::Status refusal;
    RETURN_IF_ERROR(committer_.Run([&](Transaction& transaction) {
      refusal = transaction.CheckFresh(name);
      return refusal.ok() ? transaction.PartId(skeleton, name).status()
                          : absl::OkStatus();
    }));
    RETURN_IF_ERROR(refusal);
  }
  skeletons_.Put(skeleton.sha256, std::make_shared<absl::Time>(absl::Now()), 0);
  return absl::OkStatus();
}

absl::Status Bulk::Offload(Arrival* arrival) {
  EncodedRun& run = arrival->encoded;
  const bool has_skeleton = !run.skeleton.sha256.empty();
  if (has_skeleton) RETURN_IF_ERROR(AddSkeleton(run.skeleton));
  if (run.original.size() > (has_skeleton ? kMaxIndexedPositionBytes : 0)) {
    ASSIGN_OR_RETURN(arrival->original, WriteBlob(run.original));
    std::string().swap(run.original);
  }
  return absl::OkStatus();
}

absl::StatusOr<EncodedRun> Bulk::ReadRun(const std::string& id) {
  const auto complete = [this](IndexedRun& run) -> absl::Status {
    if (!run.skeleton_blob.empty()) {
      ASSIGN_OR_RETURN(const Bytes data, ReadBlob(run.skeleton_blob));
      ASSIGN_OR_RETURN(std::string skeleton, DecompressPart(data.view()));
      run.encoded.skeleton.data = Bytes(std::move(skeleton));
    }
    if (!run.original_blob.empty()) {
      ASSIGN_OR_RETURN(const Bytes data, ReadBlob(run.original_blob));
      run.encoded.original = std::string(data.view());
    }
    return absl::OkStatus();
  };
  // A blob can go after its row was read, if the run is deleted or reindexed.
  for (std::string tried;;) {
    IndexedRun run;
    {
      ASSIGN_OR_RETURN(const Pool::Lease connection, readers_.Begin());
      ASSIGN_OR_RETURN(run, Reader(*connection).Read(id));
    }
    const absl::Status status =
        About("run " + run.encoded.run.id(), complete(run));
    if (status.ok()) return std::move(run.encoded);
    if (!absl::IsNotFound(status)) return status;
    const std::string blobs = run.skeleton_blob + run.original_blob;
    if (std::exchange(tried, blobs) == blobs) {
      return absl::DataLossError(status.message());
    }
  }
}

}  // namespace fleetprof::sql
