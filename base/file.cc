#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

std::string ParentFolder(const std::string& path) {
  const std::string parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

}  // namespace

absl::Status ErrnoStatus(absl::string_view subject) {
  return absl::ErrnoToStatus(errno, subject);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<Descriptor> OpenFile(const std::string& path, int flags,
                                    int mode) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (fd < 0) return ErrnoStatus(path);
  return Descriptor(fd);
}

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     size_t max_bytes) {
  ASSIGN_OR_RETURN(const Descriptor file, OpenFile(path, O_RDONLY));
  struct stat info = {};
  if (fstat(file.get(), &info) != 0) return ErrnoStatus(path);
  const auto expected = static_cast<size_t>(info.st_size);
  std::string data;
  for (size_t used = 0; std::max(used, expected) <= max_bytes;) {
    if (used == data.size()) {
      data.resize(used <= expected ? expected + 4 * kKiB : 2 * used);
    }
    const ssize_t got = read(file.get(), &data[used], data.size() - used);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return ErrnoStatus(path);
    if (got == 0) {
      data.resize(used);
      return data;
    }
    used += got;
  }
  return Invalid(path, ": larger than the limit of ", FormatBytes(max_bytes));
}

absl::Status WriteAll(int fd, absl::string_view data, absl::string_view path) {
  while (!data.empty()) {
    const ssize_t written = write(fd, data.data(), data.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return ErrnoStatus(path);
    data.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status WriteFile(const std::string& path, absl::string_view data) {
  if (path == "-") return WriteAll(STDOUT_FILENO, data, "standard output");
  ASSIGN_OR_RETURN(const Descriptor file,
                   OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC));
  return WriteAll(file.get(), data, path);
}

absl::Status WriteFileDurably(const std::string& path, absl::string_view data) {
  const std::string draft = path + ".tmp";
  ASSIGN_OR_RETURN(const Descriptor file,
                   OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC));
  RETURN_IF_ERROR(WriteAll(file.get(), data, draft));
  if (fsync(file.get()) != 0 || rename(draft.c_str(), path.c_str()) != 0) {
    return ErrnoStatus(path);
  }
  return SyncFolder(ParentFolder(path));
}

absl::Status MakeFolders(const std::string& path) {
  std::filesystem::path folder;
  for (const std::filesystem::path& part : std::filesystem::path(path)) {
    folder /= part;
    if (mkdir(folder.c_str(), 0755) == 0) {
      RETURN_IF_ERROR(SyncFolder(ParentFolder(folder)));
    } else if (errno != EEXIST) {
      return ErrnoStatus(folder.string());
    }
  }
  return OpenFile(path, O_RDONLY | O_DIRECTORY).status();
}

absl::Status SyncFolder(const std::string& path) {
  ASSIGN_OR_RETURN(const Descriptor folder,
                   OpenFile(path, O_RDONLY | O_DIRECTORY));
  return fsync(folder.get()) == 0 ? absl::OkStatus() : ErrnoStatus(path);
}

absl::StatusOr<Descriptor> LockFile(const std::string& path) {
  ASSIGN_OR_RETURN(Descriptor file, OpenFile(path, O_RDWR | O_CREAT));
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) return ErrnoStatus(path);
  return absl::FailedPreconditionError(path + ": locked by another process");
}

absl::StatusOr<TempFolder> TempFolder::Create() {
  std::error_code error;
  std::string path =
      std::filesystem::temp_directory_path(error) / "fleetprof-XXXXXX";
  if (error) return absl::ErrnoToStatus(error.value(), "temporary folder");
  if (mkdtemp(path.data()) == nullptr) return ErrnoStatus(path);
  return TempFolder(std::move(path));
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

bool AreOneFile(const std::string& one, const std::string& other) {
  struct stat first = {};
  struct stat second = {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace fleetprof
