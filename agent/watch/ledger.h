#ifndef FLEETPROF_AGENT_WATCH_LEDGER_H_
#define FLEETPROF_AGENT_WATCH_LEDGER_H_

#include <array>
#include <cstdint>
#include <optional>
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
  // docs/reference/spool.md describes the fields. One never recorded is 0.
  struct Entry {
    uint64_t stamp = 0;
    uint64_t content = 0;
    uint64_t modified = 0;
    uint64_t described = 0;
    uint64_t size = 0;
    uint64_t held = 0;
    uint64_t id = 0;
    uint64_t trailed = 0;
    uint64_t launch = 0;
    uint64_t inferences = 0;
  };

  // The same in every release and on every machine.
  static uint64_t Digest(absl::string_view text);
  static uint64_t DigestOfHash(const std::string& sha256);

  // `fs` must outlive the ledger.
  static absl::StatusOr<Ledger> Open(spool::FileSystem* fs, std::string folder);

  // Nothing if the file was never taken. Marks it as still there.
  std::optional<Entry> Find(const std::string& name);
  // The entry counts from now on, even if it could not be written yet.
  void Record(const std::string& name, const Entry& entry);
  // Makes all that was recorded survive power loss.
  absl::Status Sync();
  // Call after looking up every file of the folder. Once most of the log is
  // about files that are gone or were overwritten, it is written anew.
  absl::Status EndScan();
  // Writes it anew, and its folder too if that is gone.
  absl::Status Rewrite();

  const std::string& folder() const { return folder_; }

 private:
  // Two fields of an entry.
  using Pair = std::array<uint64_t, 2>;

  struct Slot {
    Pair pair = {};
    bool seen = false;
  };

  Ledger(spool::FileSystem* fs, std::string folder);

  spool::FileSystem* fs_;
  std::string folder_;
  // By the Digest of the name, plus the number of the pair.
  std::unordered_map<uint64_t, Slot> slots_;
  uint64_t file_bytes_ = 0;
  std::string unwritten_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_WATCH_LEDGER_H_
