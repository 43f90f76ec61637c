#ifndef FLEETPROF_AGENT_MONITOR_SAVED_FILE_H_
#define FLEETPROF_AGENT_MONITOR_SAVED_FILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace fleetprof::monitor {

// One reading of a saved file, which may have grown since an earlier one. Its
// items are what must not count twice: a log's runs, or a capture's jobs.
class SavedFile {
 public:
  // `earlier` is what the last reading's Words gave, if there was one.
  SavedFile(absl::string_view content, const std::vector<std::string>& earlier);

  const std::string& hash() const { return hash_; }
  // The hash that it had at its first reading.
  const std::string& first_hash() const { return first_hash_; }

  // Whether the next item was sent when the file was shorter. A file that has
  // not changed gives the same runs again, which a server stores once.
  bool next_is_old() const { return items_ < old_items_; }
  void CountItem() { ++items_; }

  std::vector<std::string> Words() const;

 private:
  uint64_t bytes_;
  std::string hash_;
  std::string first_hash_;
  uint64_t old_items_ = 0;
  uint64_t earlier_items_ = 0;  // The most that any reading took.
  uint64_t items_ = 0;
};

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_SAVED_FILE_H_
