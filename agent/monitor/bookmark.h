#ifndef FLEETPROF_AGENT_MONITOR_BOOKMARK_H_
#define FLEETPROF_AGENT_MONITOR_BOOKMARK_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/file.h"

namespace fleetprof::monitor {

// How far earlier commands of this user got with one source. It is a few words
// in a file beside the default spool, and is forgotten after 30 unused days.
class Bookmark {
 public:
  // `subject` is any text. One process holds a bookmark at a time: another
  // waits if `wait`, or else gets FAILED_PRECONDITION.
  static absl::StatusOr<Bookmark> Open(absl::string_view subject, bool wait);

  // As they were when it was opened. None if it is new.
  const std::vector<std::string>& words() const { return words_; }

  absl::Status Save(const std::vector<std::string>& words) const;

 private:
  Bookmark(std::string path, Descriptor lock, std::vector<std::string> words)
      : path_(std::move(path)),
        lock_(std::move(lock)),
        words_(std::move(words)) {}

  std::string path_;
  Descriptor lock_;
  std::vector<std::string> words_;
};

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_BOOKMARK_H_
