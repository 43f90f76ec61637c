#include "base/snapshot.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/pump.h"
#include "base/regular_file.h"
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
  explicit Source(RegularFile file)
      : file_(std::move(file)),
        fresh_(absl::Now() - file_.change_time() < kCoarsestStamp) {}

  absl::StatusOr<Bytes> Copy() {
    if (file_.size() <= kMostInMemory) return CopyToMemory();
    const absl::StatusOr<TempFolder> folder = TempFolder::Create();
    if (!folder.ok() || !HasRoomFor(folder->path(), file_.size())) {
      return Bytes::Map(file_.path());
    }
    return CopyToFile(folder->path() + "/copy");
  }

  // Fails if `copy` may be part one content and part another.
  absl::Status Confirm(const Bytes& copy) {
    struct stat now = {};
    if (fstat(file_.descriptor(), &now) != 0) return ErrnoStatus(file_.path());
    if (!fresh_ && absl::TimeFromTimespec(now.st_ctim) == file_.change_time()) {
      return absl::OkStatus();
    }
    if (copy.size() < file_.size()) return Changed();
    return ForEachPiece([&](size_t at, absl::string_view piece) {
      const bool same = copy.view().substr(at, piece.size()) == piece;
      copy.Release(at, at + piece.size());
      return same ? absl::OkStatus() : Changed();
    });
  }

 private:
  absl::Status Changed() const {
    return absl::AbortedError(
        file_.path() +
        ": it was rewritten while it was read; let its writer finish");
  }

  absl::Status ForEachPiece(PieceSink sink) {
    file_.Rewind();
    size_t at = 0;
    const auto pass_on = [&](absl::string_view piece) {
      return sink(std::exchange(at, at + piece.size()), piece);
    };
    RETURN_IF_ERROR(Pump(file_, file_.size(), pass_on).status());
    return at == file_.size() ? absl::OkStatus() : Changed();
  }

  absl::StatusOr<Bytes> CopyToMemory() {
    std::string content;
    content.reserve(file_.size());
    RETURN_IF_ERROR(ForEachPiece([&](size_t /*at*/, absl::string_view piece) {
      content.append(piece.data(), piece.size());
      return absl::OkStatus();
    }));
    return Bytes(std::move(content));
  }

  absl::StatusOr<Bytes> CopyToFile(const std::string& name) {
    ASSIGN_OR_RETURN(const Descriptor copy,
                     OpenFile(name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    // Some file systems can share the blocks until either file is written.
    if (ioctl(copy.get(), FICLONE, file_.descriptor()) != 0) {
      RETURN_IF_ERROR(ForEachPiece([&](size_t /*at*/, absl::string_view piece) {
        return WriteAll(copy.get(), piece,
                        "a temporary copy of " + file_.path());
      }));
    }
    return Bytes::Map(name);
  }

  RegularFile file_;
  const bool fresh_;
};

}  // namespace

absl::StatusOr<Bytes> TakeSnapshot(const std::string& path) {
  ASSIGN_OR_RETURN(RegularFile file, RegularFile::Open(path));
  Source source(std::move(file));
  ASSIGN_OR_RETURN(Bytes copy, source.Copy());
  RETURN_IF_ERROR(source.Confirm(copy));
  return copy;
}

}  // namespace fleetprof
