#include "agent/spool/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

namespace fleetprof::spool {
namespace {

Error Checked(int result, const std::string& path) {
  return result < 0 ? SystemError(errno, path) : Error();
}

class PosixFile : public File {
 public:
  PosixFile(int fd, std::string path) : fd_(fd), path_(std::move(path)) {}
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override {
    // Closing is not enough: a child that the app forked shares the lock.
    if (locked_) flock(fd_, LOCK_UN);
    close(fd_);
  }

  Error Lock() {
    while (flock(fd_, LOCK_EX) != 0) {
      if (errno != EINTR) return SystemError(errno, path_);
    }
    locked_ = true;
    return {};
  }

  Error Size(uint64_t* size) override {
    struct stat info = {};
    if (fstat(fd_, &info) != 0) return SystemError(errno, path_);
    *size = info.st_size;
    return {};
  }

  Error Read(uint64_t offset, size_t size, std::string* data) override {
    data->resize(size);
    for (size_t done = 0; done < size;) {
      const ssize_t got = pread(fd_, data->data() + done, size - done,
                                static_cast<off_t>(offset + done));
      if (got == 0) return {EBADMSG, path_ + ": it is cut short"};
      if (got < 0 && errno != EINTR) return SystemError(errno, path_);
      if (got > 0) done += got;
    }
    return {};
  }

  Error Write(uint64_t offset, std::string_view data) override {
    for (size_t done = 0; done < data.size();) {
      const ssize_t put = pwrite(fd_, data.data() + done, data.size() - done,
                                 static_cast<off_t>(offset + done));
      if (put < 0 && errno != EINTR) return SystemError(errno, path_);
      if (put > 0) done += put;
    }
    return {};
  }

  Error Sync() override { return Checked(fsync(fd_), path_); }

 private:
  const int fd_;
  const std::string path_;
  bool locked_ = false;
};

class Posix : public FileSystem {
 public:
  Error Open(const std::string& path, Mode mode,
             std::unique_ptr<File>* file) override {
    const int flags = mode == Mode::kRead ? O_RDONLY : O_RDWR | O_CREAT;
    const int fd = open(path.c_str(), flags | O_CLOEXEC, 0666);
    if (fd < 0) return SystemError(errno, path);
    auto opened = std::make_unique<PosixFile>(fd, path);
    if (mode == Mode::kLock) {
      if (Error error = opened->Lock()) return error;
    }
    *file = std::move(opened);
    return {};
  }

  Error Size(const std::string& path, uint64_t* size) override {
    struct stat info = {};
    if (stat(path.c_str(), &info) != 0) return SystemError(errno, path);
    *size = info.st_size;
    return {};
  }

  Error Rename(const std::string& from, const std::string& to) override {
    return Checked(std::rename(from.c_str(), to.c_str()), from);
  }

  Error Remove(const std::string& path) override {
    return Checked(unlink(path.c_str()), path);
  }

  Error MakeFolder(const std::string& path) override {
    return Checked(mkdir(path.c_str(), 0777), path);
  }

  Error SyncFolder(const std::string& path) override {
    std::unique_ptr<File> folder;
    if (Error error = Open(path, Mode::kRead, &folder)) return error;
    return folder->Sync();
  }

  Error List(const std::string& folder,
             const std::function<void(std::string_view)>& visit) override {
    const auto close_folder = [](DIR* open) { closedir(open); };
    const std::unique_ptr<DIR, decltype(close_folder)> entries(
        opendir(folder.c_str()), close_folder);
    if (entries == nullptr) return SystemError(errno, folder);
    while (true) {
      errno = 0;
      const dirent* entry = readdir(entries.get());
      if (entry == nullptr) return Checked(errno == 0 ? 0 : -1, folder);
      if (entry->d_name[0] != '.') visit(entry->d_name);
    }
  }
};

}  // namespace

Error FileSystem::MakeFolders(const std::string& path) {
  const size_t slash = path.find_last_of('/', path.find_last_not_of('/'));
  const std::string parent = slash == std::string::npos
                                 ? "."
                                 : path.substr(0, std::max<size_t>(slash, 1));
  Error error = MakeFolder(path);
  if (error.code == ENOENT && parent != path) {
    if (Error above = MakeFolders(parent)) return above;
    error = MakeFolder(path);
  }
  if (error.code == EEXIST) return {};
  return error ? error : SyncFolder(parent);
}

Error FileSystem::Publish(const std::string& folder, const std::string& name,
                          const std::function<Error(File&)>& write) {
  const std::string draft = folder + "/fleetprof-draft.tmp";
  (void)Remove(draft);  // Left by a writer that died.
  std::unique_ptr<File> file;
  Error error = Open(draft, Mode::kWrite, &file);
  if (!error) error = write(*file);
  if (!error) error = file->Sync();
  if (!error) error = Rename(draft, folder + "/" + name);
  if (!error) return SyncFolder(folder);
  (void)Remove(draft);
  return error;
}

Error FileSystem::ReadStart(const std::string& path, size_t max_bytes,
                            std::string* data) {
  std::unique_ptr<File> file;
  uint64_t size = 0;
  if (Error error = Open(path, Mode::kRead, &file)) return error;
  if (Error error = file->Size(&size)) return error;
  return file->Read(0, std::min<uint64_t>(size, max_bytes), data);
}

FileSystem* PosixFileSystem() {
  static auto* const kPosix = new Posix;
  return kPosix;
}

}  // namespace fleetprof::spool
