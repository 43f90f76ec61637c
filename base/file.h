#ifndef FLEETPROF_BASE_FILE_H_
#define FLEETPROF_BASE_FILE_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

// Files. Every failure names the path and the cause.
namespace fleetprof {

// The status for the current errno: "`subject`: No such file or directory".
absl::Status ErrnoStatus(absl::string_view subject);

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }

 private:
  int fd_;
};

// open(2) with O_CLOEXEC.
absl::StatusOr<Descriptor> OpenFile(const std::string& path, int flags,
                                    int mode = 0644);

// Reads a file or pipe to its end. INVALID_ARGUMENT past `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// Writes all of `data`; `path` is for the message.
absl::Status WriteAll(int fd, absl::string_view data, absl::string_view path);

// Creates or replaces a file. "-" is standard output.
absl::Status WriteFile(const std::string& path, absl::string_view data);

// Replaces a file in one step. After OK the new content survives power loss.
absl::Status WriteFileDurably(const std::string& path, absl::string_view data);

// Creates a folder and its parents, and syncs their entries.
absl::Status MakeFolders(const std::string& path);

// Makes the creations, renames and removals in a folder durable.
absl::Status SyncFolder(const std::string& path);

// Holds an exclusive lock on `path` for as long as the result lives.
// FAILED_PRECONDITION if another process has it.
absl::StatusOr<Descriptor> LockFile(const std::string& path);

// A new folder for temporary files, removed with its content on destruction.
class TempFolder {
 public:
  static absl::StatusOr<TempFolder> Create();
  TempFolder(TempFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})) {}
  ~TempFolder();

  const std::string& path() const { return path_; }

 private:
  explicit TempFolder(std::string path) : path_(std::move(path)) {}
  std::string path_;
};

// Whether both name one file, which may be a device.
bool AreOneFile(const std::string& one, const std::string& other);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_FILE_H_
