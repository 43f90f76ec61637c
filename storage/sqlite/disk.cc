#include "storage/sqlite/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "storage/sqlite/sqlite_store.h"

namespace fleetprof::sqlite {
namespace {

// Deleting a run logs a few dozen pages, and one more for each 400 it frees.
constexpr uint64_t kLeastReserveBytes = 512 * kKiB;
constexpr uint64_t kMostReserveBytes = 32 * kMiB;
constexpr int64_t kBytesPerReserveByte = 16;
constexpr int64_t kPieceBytes = 32 * kKiB;

}  // namespace

Disk::Disk(std::string folder)
    : folder_(std::move(folder)), reserve_path_(folder_ + "/reserve") {
  unlink(reserve_path_.c_str());
}

absl::StatusOr<Disk::File> Disk::Identify(const std::string& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) return ErrnoStatus(path);
  return File{path, info.st_dev, info.st_ino};
}

absl::Status Disk::Adopt(Connection& writer) {
  writer_ = &writer;
  const std::string artifacts = folder_ + "/" + kArtifactFolder;
  ASSIGN_OR_RETURN(artifacts_, OpenFile(artifacts, O_RDONLY | O_DIRECTORY));
  for (const std::string& path :
       {writer.path(), writer.path() + "-wal", artifacts}) {
    ASSIGN_OR_RETURN(files_.emplace_back(), Identify(path));
  }
  database_bytes_ = writer.Allocate().value_or(0);
  reserve_is_open_ = false;
  FillReserve().IgnoreError();  // On a full disk, queries still work.
  return absl::OkStatus();
}

absl::Status Disk::Check() const {
  for (const File& file : files_) {
    if (Identify(file.path).value_or(File()) == file) continue;
    return absl::UnavailableError(
        file.path +
        " was removed or replaced while the server ran; stop the "
        "server and restore a backup");
  }
  return absl::OkStatus();
}

// Without this a full disk could hold a log that has no room to be moved into
// the database, and so can never be emptied.
absl::Status Disk::PrepareCommit() {
  RETURN_IF_ERROR(Check());
  ASSIGN_OR_RETURN(database_bytes_, writer_->Allocate());
  return reserve_is_open_ ? absl::OkStatus() : FillReserve();
}

void Disk::OpenReserve() {
  writer_->Execute(kEmptyLog).IgnoreError();
  if (Check().ok()) unlink(reserve_path_.c_str());
  reserve_bytes_ = 0;
  reserve_is_open_ = true;
}

void Disk::CloseReserve() {
  writer_->Execute(kEmptyLog).IgnoreError();
  reserve_is_open_ = false;
  if (Check().ok()) FillReserve().IgnoreError();  // The next commit insists.
}

absl::Status Disk::FillReserve() {
  const auto wanted = static_cast<int64_t>(std::clamp<uint64_t>(
      std::bit_floor<uint64_t>(database_bytes_ / kBytesPerReserveByte),
      kLeastReserveBytes, kMostReserveBytes));
  if (reserve_bytes_ == wanted) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Descriptor file,
                   OpenFile(reserve_path_, O_RDWR | O_CREAT));
  if (reserve_bytes_ > wanted) {
    if (ftruncate(file.get(), wanted) != 0) return ErrnoStatus(reserve_path_);
    reserve_bytes_ = wanted;
  }
  for (; reserve_bytes_ < wanted; reserve_bytes_ += kPieceBytes) {
    const int error = posix_fallocate(file.get(), reserve_bytes_, kPieceBytes);
    if (error != 0) return absl::ErrnoToStatus(error, reserve_path_);
  }
  return absl::OkStatus();
}

}  // namespace fleetprof::sqlite
