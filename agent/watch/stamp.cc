#include "agent/watch/stamp.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "schema/calls/folder.h"

namespace fleetprof {
namespace {

absl::Time ToTime(const statx_timestamp& time) {
  return absl::FromUnixSeconds(time.tv_sec) + absl::Nanoseconds(time.tv_nsec);
}

std::optional<Stamp> StampOfEntry(const std::string& path) {
  struct statx info = {};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME,
            &info) != 0 ||
      !(S_ISREG(info.stx_mode) || S_ISDIR(info.stx_mode))) {
    return std::nullopt;
  }
  if (S_ISDIR(info.stx_mode))
    return Stamp{.folder = true, .inode = info.stx_ino};
  return Stamp{.inode = info.stx_ino,
               .size = info.stx_size,
               .born = (info.stx_mask & STATX_BTIME) != 0
                           ? ToTime(info.stx_btime)
                           : absl::UnixEpoch(),
               .modified = ToTime(info.stx_mtime),
               .changed = ToTime(info.stx_ctime)};
}

}  // namespace

std::optional<Stamp> Stamp::Of(const std::string& path) {
  std::optional<Stamp> stamp = StampOfEntry(path);
  if (!stamp || !stamp->folder) return stamp;
  if (!calls::IsRecording(path)) return std::nullopt;
  for (const std::string& file : calls::FindStreamsAndModules(path)) {
    const Stamp part = StampOfEntry(file).value_or(Stamp());
    stamp->size += part.size;
    stamp->modified = std::max(stamp->modified, part.modified);
    stamp->changed = std::max(stamp->changed, part.changed);
  }
  return stamp;
}

// Dumps of one model have one size, and a copy may keep an old modification
// time, so the time of the last change of any kind is part of it.
std::string Stamp::Text() const {
  return absl::StrCat(size, " ", absl::ToUnixNanos(modified), " ",
                      absl::ToUnixNanos(changed));
}

std::string Stamp::Identity() const {
  return absl::StrCat(inode, " ", size, " ", absl::ToUnixNanos(modified));
}

std::string Stamp::Lineage() const {
  return absl::StrCat(inode, " ", absl::ToUnixNanos(born));
}

}  // namespace fleetprof
