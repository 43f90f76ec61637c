#ifndef FLEETPROF_AGENT_WATCH_WRITES_H_
#define FLEETPROF_AGENT_WATCH_WRITES_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "base/file.h"

struct inotify_event;

namespace fleetprof {

// Whether a file is open for writing.
enum class Writer : uint8_t {
  kNone,
  kOpen,
  kLikely,   // It was changed, and has not been closed since.
  kUnknown,  // It is another user's, and was not seen being written.
};

// The writes below a folder, in their order, as inotify reports them. It knows
// nothing of what came before it, or of what another machine writes.
class FolderWrites {
 public:
  // A file's writes that nobody has taken note of. A write ends when the file
  // is closed, or is moved into place.
  struct Unread {
    std::vector<uint64_t> orders;
    // How many of them went to files that have since lost this name.
    size_t deleted = 0;
  };

  // Nothing in the folder `except` is followed.
  FolderWrites(std::string folder, std::string except);

  // Follows the folder again if it was made anew.
  void Renew();
  // Sleeps until a file was written, renamed or deleted, or until `deadline`.
  void Await(absl::Time deadline);
  // Takes in what has happened since the last call.
  void Update();
  // The runs and sidecars that it happened to.
  std::set<std::string> TakeChanged();

  Unread UnreadOf(const std::string& path) const;
  Unread TakeUnread(const std::string& path);
  // The place of the file's last write or deletion among all; 0 for none.
  uint64_t OrderOf(const std::string& path) const;
  Writer WriterOf(const std::string& path) const;
  // For a file that is gone.
  void Forget(const std::string& path) { files_.erase(path); }

 private:
  struct File {
    Unread unread;
    uint64_t order = 0;
    Writer writer = Writer::kUnknown;
  };

  void Follow(const std::string& folder);
  void Unfollow(const std::string& folder);
  void Apply(const inotify_event& event);
  void ApplyToFile(const inotify_event& event, const std::string& path);

  const std::string folder_;
  const std::string except_;
  Descriptor inotify_;
  std::map<int, std::string> folders_;  // By watch descriptor.
  std::map<std::string, File> files_;
  std::set<std::string> changed_;
  uint64_t order_ = 0;
  uint32_t move_cookie_ = 0;
  std::string moved_from_;
  Writer moved_writer_ = Writer::kUnknown;
  bool warned_ = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_WATCH_WRITES_H_
