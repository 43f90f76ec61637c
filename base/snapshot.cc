#include "base/snapshot.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr size_t kMostInMemory = 16 * kMiB;
// Two writes this close together may leave a file the same time stamp.
constexpr absl::Duration kCoarsestStamp = absl::Seconds(2);

using PieceSink = absl::FunctionRef<absl::Status(size_t, absl::string_view)>;

bool HasRoomFor(const std::string& folder, size_t size) {
  struct statvfs disk = {};
  rlimit limit = {};
  return statvfs(folder.c_str(), &disk) == 0 &&
         size <= disk.f_bavail * disk.f_frsize / 2 &&
         getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

// The bytes that a file had when it was opened.
class Source {
 public:
  Source(std::string path, Descriptor file, const struct stat& info)
      : path_(std::move(path)),
        file_(std::move(file)),
        size_(info.st_size),
        stamp_(absl::TimeFromTimespec(info.st_ctim)),
        fresh_(absl::Now() - stamp_ < kCoarsestStamp) {}

  absl::StatusOr<Bytes> Copy() const {
    if (size_ <= kMostInMemory) return CopyToMemory();
    const absl::StatusOr<TempFolder> folder = TempFolder::Create();
    if (!folder.ok() || !HasRoomFor(folder->path(), size_)) {
      return Bytes::Map(path_);
    }
    return CopyToFile(folder->path() + "/copy");
  }

  // Fails if `copy` may be part one content and part another.
  absl::Status Confirm(const Bytes& copy) const {
    struct stat now = {};
    if (fstat(file_.get(), &now) != 0) return ErrnoStatus(path_);
    if (!fresh_ && absl::TimeFromTimespec(now.st_ctim) == stamp_) {
      return absl::OkStatus();
    }
    if (copy.size() < size_) return Changed();
    return ForEachPiece([&](size_t at, absl::string_view piece) {
      const bool same = copy.view().substr(at, piece.size()) == piece;
      copy.Release(at, at + piece.size());
      return same ? absl::OkStatus() : Changed();
    });
  }

 private:
  absl::Status Changed() const {
    return absl::AbortedError(
        path_ + ": it was rewritten while it was read; let its writer finish");
  }

  absl::Status ForEachPiece(PieceSink sink) const {
    std::string buffer(std::min(size_, 256 * kKiB), '\0');
    for (size_t at = 0; at < size_;) {
      const ssize_t got =
          pread(file_.get(), buffer.data(), std::min(buffer.size(), size_ - at),
                static_cast<off_t>(at));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) return ErrnoStatus(path_);
      if (got == 0) return Changed();
      RETURN_IF_ERROR(sink(at, {buffer.data(), static_cast<size_t>(got)}));
      at += got;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Bytes> CopyToMemory() const {
    std::string content;
    content.reserve(size_);
    RETURN_IF_ERROR(ForEachPiece([&](size_t /*at*/, absl::string_view piece) {
      content.append(piece.data(), piece.size());
      return absl::OkStatus();
    }));
    return Bytes(std::move(content));
  }

  absl::StatusOr<Bytes> CopyToFile(const std::string& name) const {
    ASSIGN_OR_RETURN(const Descriptor copy,
                     OpenFile(name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    // Some file systems can share the blocks until either file is written.
    if (ioctl(copy.get(), FICLONE, file_.get()) != 0) {
      RETURN_IF_ERROR(ForEachPiece([&](size_t /*at*/, absl::string_view piece) {
        return WriteAll(copy.get(), piece, "a temporary copy of " + path_);
      }));
    }
    return Bytes::Map(name);
  }

  const std::string path_;
  const Descriptor file_;
  const size_t size_;
  const absl::Time stamp_;
  const bool fresh_;
};

}  // namespace

absl::StatusOr<Bytes> TakeSnapshot(const std::string& path) {
  ASSIGN_OR_RETURN(Descriptor file, OpenFile(path, O_RDONLY | O_NONBLOCK));
  struct stat info = {};
  if (fstat(file.get(), &info) != 0) return ErrnoStatus(path);
  if (!S_ISREG(info.st_mode)) return Invalid(path, ": not a regular file");
  const Source source(path, std::move(file), info);
  ASSIGN_OR_RETURN(Bytes copy, source.Copy());
  RETURN_IF_ERROR(source.Confirm(copy));
  return copy;
}

}  // namespace fleetprof
