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
#include "agent/watch/sidecars.h"
#include "agent/watch/taker.h"
#include "agent/watch/writes.h"
#include "base/file.h"
#include "schema/source/submission.h"

namespace fleetprof {

struct WatchOptions {
  std::string folder;
  RunDescription description;
  // How long a dump must stay unchanged, and so how late its sidecar may be.
  absl::Duration settle;
  Taker::Options taking;
  bool remove = false;
};

// Copies each file of a folder as soon as it is written, and offers the copy
// to a Taker once the file has settled or is no longer there. What it could
// not copy in time is counted as dropped.
class Watcher {
 public:
  // What one look at the folder did and left undone, in files.
  struct Backlog {
    int taken = 0;
    int settling = 0;    // Changed a moment ago, or not yet whole.
    int open = 0;        // Open for writing.
    int no_room = 0;     // The spool is full.
    int unreadable = 0;  // The log says why.
  };

  // Links in the folder's path are resolved now. `outbox` must outlive it.
  static absl::StatusOr<std::unique_ptr<Watcher>> Open(WatchOptions options,
                                                       Outbox* outbox);

  // Looks at every file, and takes those that are ready.
  absl::StatusOr<Backlog> Scan();
  // Until `deadline` or a stop, looks at each file that is written.
  void Follow(absl::Time deadline);
  // Takes what a later start could not: the copies of files that are gone, or
  // whose sidecar has moved on. With `all`, every copy.
  void Finish(bool all);
  // Counts as dropped, once each, the files that wait for room in the spool.
  void CountThoseWithoutRoom();

  const std::string& folder() const { return options_.folder; }
  uint64_t missed() const { return missed_; }

 private:
  // A closed file in the last state that was seen.
  struct Copy : Sighting {
    std::string first_path;  // Before it was renamed.
    Moment written;
    absl::Time since;
    std::optional<Submission> content;  // Unless memory was short.
    absl::Status problem;               // Why it has no `run`.
    bool sidecar_is_final = false;
    absl::Time due = absl::InfinitePast();  // It is left alone until then.
    bool failed = false;                    // And the log has said why.
    Sidecars::Version failed_with;
    bool no_room = false;
    bool counted = false;  // As dropped, or as no run at all.
  };

  // A file that is not taken in its present state.
  struct Pending {
    std::optional<Stamp> stamp;
    absl::Time since;
    absl::Time next_read = absl::InfinitePast();
    std::optional<Copy> copy;
  };

  Watcher(WatchOptions options, Outbox* outbox, const std::string& spool,
          Ledger ledger, Descriptor lock);

  // watcher.cc: the folder and the spool.
  absl::StatusOr<bool> KeepSpool();
  void Glance(Backlog* backlog);
  void RemoveSpentSidecars();
  void Remove(const Copy& copy);
  void CountMissed(const std::string& path, uint64_t count,
                   absl::string_view reason);

  // watcher_copies.cc: one file.
  void Consider(const std::string& path, Backlog* backlog);
  void ConsiderGone(const std::string& path, Backlog* backlog);
  void FollowRename(const std::string& path, const Stamp& stamp);
  bool Sight(const std::string& path, const Stamp& stamp, Pending& pending,
             Backlog* backlog);
  void Replace(Pending& pending, Copy next, const FolderWrites::Unread& unread);
  void Read(Copy& copy);
  void Describe(Copy& copy, bool settled);
  bool Offer(Copy& copy, absl::Duration quiet, Backlog* backlog);
  void Fail(Copy& copy, const absl::Status& why, absl::Duration retry);
  void Retire(Pending& pending);
  void Release(Pending& pending);
  void DropContent(Copy& copy);

  const WatchOptions options_;
  Outbox& outbox_;
  const std::string spool_prefix_;  // Empty unless it is in the folder.
  Taker taker_;
  Descriptor lock_;
  SubmissionReader reader_;
  FolderWrites writes_;
  Sidecars sidecars_;
  std::map<std::string, Pending> pending_;
  std::map<std::string, std::string> copied_paths_;  // By Stamp::Identity.
  uint64_t copied_bytes_ = 0;
  uint64_t missed_ = 0;
  std::optional<absl::Time> spool_lost_;
  absl::Status full_;  // Why the latest scan found no room.
};

// `path` with its links resolved.
absl::StatusOr<std::string> CanonicalPath(const std::string& path);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_WATCH_WATCHER_H_
