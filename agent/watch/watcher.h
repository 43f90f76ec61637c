#ifndef FLEETPROF_AGENT_WATCH_WATCHER_H_
#define FLEETPROF_AGENT_WATCH_WATCHER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/outbox/outbox.h"
#include "agent/watch/ledger.h"
#include "base/file.h"
#include "schema/source/submission.h"

namespace fleetprof {

struct WatchOptions {
  std::string folder;
  RunDescription description;
  // How long a dump and its sidecar must stay unchanged.
  absl::Duration settle;
  // How long a file that does not decode is taken to be half-written. It is
  // then sent all the same: the server may know its format, or says what is
  // wrong with it.
  absl::Duration patience;
  bool remove = false;
};

// Copies the dumps that appear in a folder to an outbox, each once.
class Watcher {
 public:
  // What one look at the folder left undone, in files.
  struct Backlog {
    int taken = 0;
    int settling = 0;    // Changed a moment ago, or not yet decodable.
    int open = 0;        // Open for writing.
    int no_room = 0;     // The spool is full.
    int unreadable = 0;  // The log says why.
  };

  // `outbox` must outlive the watcher.
  static absl::StatusOr<std::unique_ptr<Watcher>> Open(WatchOptions options,
                                                       Outbox* outbox);

  // Takes every file that is ready.
  absl::StatusOr<Backlog> Scan();
  // Counts as dropped, once each, the files that wait for room in the spool.
  void CountThoseWithoutRoom();

 private:
  struct Stamp;

  // A file that is not taken in its present state.
  struct Pending {
    std::string state;  // Changes when the file or its sidecar does.
    absl::Time since;
    bool seen = false;
    bool no_room = false;
    bool counted = false;
    absl::Status problem;  // Why it did not decode, or cannot be sent.
    absl::Time retry_at = absl::InfinitePast();
    // A whole dump that has not settled, in case it is overwritten first.
    std::optional<Submission> early;
    Ledger::Entry early_entry;
  };

  Watcher(WatchOptions options, Outbox* outbox, Ledger ledger, Descriptor lock);

  void Consider(const std::string& path, Backlog* backlog);
  void ReadEarly(const std::string& path, const Stamp& stamp, Pending* pending);
  absl::Status Take(const std::string& path, const Stamp& stamp, bool patient,
                    Pending* pending);
  absl::StatusOr<Submission> Read(const std::string& path, const Stamp& stamp,
                                  Ledger::Entry* entry);
  absl::Status Spool(const std::string& path, Submission submission,
                     Ledger::Entry entry);
  void SpoolEarly(const std::string& path, absl::string_view successor,
                  Pending* pending);

  const WatchOptions options_;
  Outbox& outbox_;
  Ledger ledger_;
  const Descriptor lock_;
  std::string spool_prefix_;
  SubmissionReader reader_;
  std::map<std::string, Pending> pending_;
  uint64_t early_bytes_ = 0;
  absl::Status full_;  // Why the latest scan found no room.
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_WATCH_WATCHER_H_
