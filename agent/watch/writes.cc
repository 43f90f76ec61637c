#include "agent/watch/writes.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "schema/calls/folder.h"
#include "schema/source/submission.h"

namespace fleetprof {
namespace {

constexpr uint32_t kEvents =
    IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_ONLYDIR;
// A runner that writes in many small pieces must not wake the agent for each.
constexpr int kEagerWakeUps = 32;
constexpr absl::Duration kLazyPause = absl::Milliseconds(5);

bool IsRunOrSidecar(absl::string_view name) {
  if (IsSidecarName(name)) return true;
  return !IsCompanionName(name) && !calls::IsStreamName(name);
}

}  // namespace

FolderWrites::FolderWrites(std::string folder, std::string except)
    : folder_(std::move(folder)), except_(std::move(except)) {
  Renew();
}

void FolderWrites::Renew() {
  if (inotify_.get() < 0) {
    inotify_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  }
  Follow(folder_);
}

void FolderWrites::Follow(const std::string& folder) {
  if (folder == except_) return;
  const int watch = inotify_add_watch(inotify_.get(), folder.c_str(), kEvents);
  if (watch < 0) {
    if ((errno == ENOSPC || errno == EBADF) && !std::exchange(warned_, true)) {
      LogWarning(
          "a dump that is replaced between two scans will not be noticed; "
          "raise the limits in /proc/sys/fs/inotify",
          {{"folder", folder}});
    }
    return;
  }
  if (std::exchange(folders_[watch], folder) == folder) return;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error);
       !error && entry != std::filesystem::end(entry); entry.increment(error)) {
    std::error_code vanished;
    if (!entry->is_symlink(vanished) && entry->is_directory(vanished) &&
        !IsCompanionName(entry->path().filename().string())) {
      Follow(entry->path());
    }
  }
}

void FolderWrites::Unfollow(const std::string& folder) {
  std::erase_if(folders_, [&](const auto& watch) {
    if (!absl::StartsWith(watch.second + "/", folder + "/")) return false;
    inotify_rm_watch(inotify_.get(), watch.first);
    return true;
  });
  // Its files are found again under their new names.
  std::erase_if(files_, [&](const auto& file) {
    return absl::StartsWith(file.first, folder + "/");
  });
}

void FolderWrites::Await(absl::Time deadline) {
  for (int wake_ups = 0; changed_.empty(); ++wake_ups) {
    if (wake_ups > kEagerWakeUps) absl::SleepFor(kLazyPause);
    const absl::Duration left = deadline - absl::Now();
    const timespec timeout = absl::ToTimespec(left);
    pollfd events = {.fd = inotify_.get(), .events = POLLIN};
    if (left <= absl::ZeroDuration() ||
        ppoll(&events, 1, &timeout, nullptr) <= 0) {
      return;
    }
    Update();
  }
}

void FolderWrites::Update() {
  alignas(inotify_event) std::array<char, 16 * kKiB> buffer;
  for (ssize_t size = 0;
       (size = read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(at);
      Apply(event);
      at += sizeof(event) + event.len;
    }
  }
}

void FolderWrites::Apply(const inotify_event& event) {
  if ((event.mask & IN_Q_OVERFLOW) != 0) {
    LogWarning("files changed too fast to count those that were missed",
               {{"folder", folder_}});
    files_.clear();
    folders_.clear();
    Follow(folder_);
  }
  if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
  const auto folder = folders_.find(event.wd);
  if (folder == folders_.end() || event.len == 0) return;
  const std::string name = event.name;
  const std::string path = std::filesystem::path(folder->second) / name;
  if ((event.mask & IN_ISDIR) == 0) {
    if (IsRunOrSidecar(name)) ApplyToFile(event, path);
  } else if ((event.mask & IN_MOVED_FROM) != 0) {
    Unfollow(path);
  } else if ((event.mask & (IN_CREATE | IN_MOVED_TO)) != 0 &&
             !IsCompanionName(name)) {
    Follow(path);
  }
}

void FolderWrites::ApplyToFile(const inotify_event& event,
                               const std::string& path) {
  if ((event.mask & IN_CREATE) != 0) return;
  File& file = files_[path];
  if ((event.mask & IN_MODIFY) != 0) {
    file.writer = Writer::kLikely;
    return;
  }
  const Writer before = std::exchange(file.writer, Writer::kNone);
  changed_.insert(path);
  if ((event.mask & IN_CLOSE_WRITE) != 0) {
    if (before == Writer::kLikely) {
      file.order = ++order_;
      file.unread.orders.push_back(file.order);
    }
    return;
  }
  file.order = ++order_;
  if ((event.mask & IN_MOVED_FROM) != 0) {
    move_cookie_ = event.cookie;
    moved_from_ = path;
    moved_writer_ = before;
  }
  file.unread.deleted = file.unread.orders.size();
  if ((event.mask & IN_MOVED_TO) == 0) return;
  // From another name of a run, only a write that is still unread comes along.
  if (event.cookie == move_cookie_) {
    file.writer = moved_writer_;
    Unread& source = files_[moved_from_].unread;
    if (source.orders.empty()) return;
    file.order = source.orders.back();
    source.orders.pop_back();
    source.deleted = source.orders.size();
  }
  file.unread.orders.push_back(file.order);
}

std::set<std::string> FolderWrites::TakeChanged() {
  Update();
  return std::exchange(changed_, {});
}

FolderWrites::Unread FolderWrites::UnreadOf(const std::string& path) const {
  const auto file = files_.find(path);
  return file == files_.end() ? Unread() : file->second.unread;
}

FolderWrites::Unread FolderWrites::TakeUnread(const std::string& path) {
  const auto file = files_.find(path);
  return file == files_.end() ? Unread()
                              : std::exchange(file->second.unread, {});
}

uint64_t FolderWrites::OrderOf(const std::string& path) const {
  const auto file = files_.find(path);
  return file == files_.end() ? 0 : file->second.order;
}

// A read lease is refused while any process has the file open for writing. It
// is to be had only by the file's owner, or with CAP_LEASE.
Writer FolderWrites::WriterOf(const std::string& path) const {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    return calls::IsBeingRecorded(path) ? Writer::kOpen : Writer::kNone;
  }
  if (const auto file = OpenFile(path, O_RDONLY | O_NONBLOCK); file.ok()) {
    // A writer that comes just now breaks the lease; SIGIO would be fatal.
    fcntl(file->get(), F_SETSIG, SIGURG);
    if (fcntl(file->get(), F_SETLEASE, F_RDLCK) == 0) {
      fcntl(file->get(), F_SETLEASE, F_UNLCK);
      return Writer::kNone;
    }
    if (errno == EAGAIN) return Writer::kOpen;
  }
  const auto file = files_.find(path);
  return file == files_.end() ? Writer::kUnknown : file->second.writer;
}

}  // namespace fleetprof
