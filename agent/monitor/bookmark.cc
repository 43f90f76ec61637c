#include "agent/monitor/bookmark.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/spool/user_folder.h"
#include "agent/upload/conversions.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof::monitor {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days kLifetime(30);

void RemoveStale(const fs::path& folder) {
  const auto oldest = fs::file_time_type::clock::now() - kLifetime;
  std::error_code error;
  for (const fs::directory_entry& file :
       fs::directory_iterator(folder, error)) {
    if (file.last_write_time(error) < oldest && !error) fs::remove(file, error);
  }
}

}  // namespace

absl::StatusOr<Bookmark> Bookmark::Open(absl::string_view subject, bool wait) {
  std::string spool;
  RETURN_IF_ERROR(ToStatus(spool::FindDefaultSpool(&spool)));
  const fs::path folder = fs::path(spool).replace_filename("bookmarks");
  RETURN_IF_ERROR(MakeFolders(folder));
  RemoveStale(folder);
  std::string path = folder / Sha256Hex(subject);
  ASSIGN_OR_RETURN(Descriptor lock, OpenFile(path, O_RDWR | O_CREAT));
  if (flock(lock.get(), wait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return ErrnoStatus(path);
    return absl::FailedPreconditionError(
        "another monitor is sending this target's samples with the same "
        "labels, so each would be counted twice; if they read two boards, give "
        "each its --device");
  }
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kKiB));
  return Bookmark(std::move(path), std::move(lock),
                  absl::StrSplit(text, ' ', absl::SkipEmpty()));
}

// In place, since the lock is on this very file.
absl::Status Bookmark::Save(const std::vector<std::string>& words) const {
  return WriteFile(path_, absl::StrJoin(words, " "));
}

}  // namespace fleetprof::monitor
