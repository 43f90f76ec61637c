#ifndef FLEETPROF_AGENT_WATCH_LEDGER_H_
#define FLEETPROF_AGENT_WATCH_LEDGER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agent/spool/file_system.h"

namespace fleetprof {

// Which files of a watched folder were taken, and in what state. It is a log
// of fixed-size records; a damaged one only makes its file be sent again, under
// the id that it had before.
class Ledger {
 public:
  // Each is a Digest.
  struct Entry {
    uint64_t stamp = 0;    // Of the file's size and time.
    uint64_t content = 0;  // Of its bytes and of what was said about them.
  };

  // The same in every release and on every machine.
  static uint64_t Digest(absl::string_view text);

  // `fs` must outlive the ledger.
  static absl::StatusOr<Ledger> Open(spool::FileSystem* fs, std::string folder);

  // Null if the file was never taken. Marks it as still there.
  const Entry* Find(const std::string& name);
  // The entry counts from now on, even if it could not be written yet.
  void Record(const std::string& name, Entry entry);
  // Makes all that was recorded survive power loss.
  absl::Status Sync();
  // Call after looking up every file of the folder. Once most of the log is
  // about files that are gone or were overwritten, it is written anew.
  absl::Status EndScan();

 private:
  struct Slot {
    Entry entry;
    bool seen = false;
  };

  Ledger(spool::FileSystem* fs, std::string folder);

  spool::FileSystem* fs_;
  std::string folder_;
  std::unordered_map<uint64_t, Slot> slots_;  // By the Digest of the name.
  uint64_t file_bytes_ = 0;
  std::string unwritten_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_WATCH_LEDGER_H_
