#include "storage/artifact_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/file.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr char kIncoming[] = "/incoming";

// Whatever the disk's trouble is, the sender should try again later.
absl::Status AsUnavailable(const absl::Status& status) {
  return status.ok() ? status : absl::UnavailableError(status.message());
}

class FileArtifactWriter : public ArtifactWriter {
 public:
  FileArtifactWriter(std::string folder, std::string path, Descriptor file)
      : folder_(std::move(folder)),
        path_(std::move(path)),
        file_(std::move(file)) {}
  ~FileArtifactWriter() override { unlink(path_.c_str()); }

  absl::Status Append(absl::string_view data) override {
    bytes_ += data.size();
    if (bytes_ > kMaxArtifactBytes) {
      return Invalid("the artifact is larger than the limit of ",
                     FormatBytes(kMaxArtifactBytes));
    }
    hash_.Add(data);
    return AsUnavailable(WriteAll(file_.get(), data, path_));
  }

  absl::Status Commit(const std::string& sha256) override {
    if (const std::string actual = hash_.Finish(); actual != sha256) {
      return Invalid("the uploaded bytes have the SHA-256 ", actual, ", not \"",
                     Shorten(sha256, 80), "\"");
    }
    if (fsync(file_.get()) != 0 ||
        rename(path_.c_str(), (folder_ + "/" + sha256).c_str()) != 0) {
      return AsUnavailable(ErrnoStatus(path_));
    }
    return AsUnavailable(SyncFolder(folder_));
  }

 private:
  const std::string folder_;
  const std::string path_;
  const Descriptor file_;
  Sha256 hash_;
  uint64_t bytes_ = 0;
};

}  // namespace

absl::Status ArtifactFolder::Prepare() {
  std::error_code ignored;
  std::filesystem::remove_all(path_ + kIncoming, ignored);
  RETURN_IF_ERROR(MakeFolders(path_ + kIncoming));
  // A server that was killed may have renamed a file and not yet synced that.
  return SyncFolder(path_);
}

absl::StatusOr<std::unique_ptr<ArtifactWriter>> ArtifactFolder::NewWriter()
    const {
  const std::string path = path_ + kIncoming + "/" + RandomId();
  absl::StatusOr<Descriptor> file = OpenFile(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file.ok()) return AsUnavailable(file.status());
  return std::make_unique<FileArtifactWriter>(path_, path, *std::move(file));
}

bool ArtifactFolder::Has(const std::string& sha256) const {
  return IsSha256Hex(sha256) && access(PathOf(sha256).c_str(), F_OK) == 0;
}

absl::Status ArtifactFolder::Require(const v1::Artifact& artifact) const {
  if (Has(artifact.sha256())) return absl::OkStatus();
  return absl::FailedPreconditionError("the artifact " + artifact.sha256() +
                                       " was removed; upload it again");
}

absl::StatusOr<Bytes> ArtifactFolder::Read(const std::string& sha256) const {
  if (Has(sha256)) return Bytes::Map(PathOf(sha256));
  return absl::NotFoundError("no artifact has the SHA-256 " +
                             Shorten(sha256, 80));
}

std::vector<ArtifactFolder::File> ArtifactFolder::Files() const {
  std::vector<File> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_, error), end;
       !error && entry != end; entry.increment(error)) {
    struct stat info = {};
    if (IsSha256Hex(entry->path().filename().string()) &&
        stat(entry->path().c_str(), &info) == 0) {
      files.push_back({entry->path().filename(),
                       static_cast<uint64_t>(info.st_size),
                       absl::TimeFromTimespec(info.st_mtim)});
    }
  }
  return files;
}

}  // namespace fleetprof
