#include "base/regular_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/status.h"

namespace fleetprof {

absl::StatusOr<RegularFile> RegularFile::Open(const std::string& path) {
  RegularFile opened;
  opened.path_ = path;
  ASSIGN_OR_RETURN(opened.file_, OpenFile(path, O_RDONLY | O_NONBLOCK));
  struct stat info = {};
  if (fstat(opened.descriptor(), &info) != 0) return ErrnoStatus(path);
  if (!S_ISREG(info.st_mode)) return Invalid(path, ": not a regular file");
  opened.size_ = info.st_size;
  opened.change_time_ = absl::TimeFromTimespec(info.st_ctim);
  return opened;
}

absl::StatusOr<size_t> RegularFile::Read(char* buffer, size_t size) {
  while (true) {
    const ssize_t got =
        pread(descriptor(), buffer, std::min(size, size_ - offset_),
              static_cast<off_t>(offset_));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return ErrnoStatus(path_);
    offset_ += got;
    return static_cast<size_t>(got);
  }
}

}  // namespace fleetprof
