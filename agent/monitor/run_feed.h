#ifndef FLEETPROF_AGENT_MONITOR_RUN_FEED_H_
#define FLEETPROF_AGENT_MONITOR_RUN_FEED_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "agent/monitor/bookmark.h"
#include "agent/monitor/saved_file.h"
#include "agent/outbox/outbox.h"
#include "schema/source/label_flags.h"

namespace fleetprof::monitor {

// A run that was read from a board.
struct BoardRun {
  std::string payload;  // Empty for a bare failure.
  uint64_t inferences = 0;
  uint64_t dropped_events = 0;
  std::string failure;  // Why the board's program failed, if it did.
};

struct FeedSource {
  std::string path;  // Of the port, file or firmware.
  // The content of a file that is read instead of a board. Reading it again
  // adds only the runs by which it has grown.
  absl::string_view saved;
  // How a board is reached that still holds what earlier monitors read.
  std::string target;
};

// Labels the runs of a board, groups them into launches and spools them. A
// board does not wait for its reader, so the disk is left to another thread.
class RunFeed {
 public:
  static absl::StatusOr<std::unique_ptr<RunFeed>> Open(
      const OutboxFlags& outbox, const ClientFlags& client,
      const LabelFlags& labels, const FeedSource& source);
  ~RunFeed();

  // Says that the board's program has started again.
  void StartLaunch();

  // Null unless the source is a saved file.
  SavedFile* file() { return file_ ? &*file_ : nullptr; }
  // Null unless it is that, or a target.
  const Bookmark* bookmark() const { return bookmark_ ? &*bookmark_ : nullptr; }

  // Stands in for a run that an earlier command sent.
  void Skip(uint64_t inferences);

  // Waits only while much is still to be spooled.
  void Add(BoardRun run) ABSL_LOCKS_EXCLUDED(mu_);

  // Spools all that was added, and gives the uploads time even after Ctrl-C.
  // Fails if a run could not be spooled. The caller then closes `outbox()`.
  absl::Status Drain() ABSL_LOCKS_EXCLUDED(mu_);

  Outbox& outbox() { return *outbox_; }
  const v1::Context& context() const { return common_.run.context(); }

 private:
  RunFeed(std::unique_ptr<Outbox> outbox, Submission common,
          std::optional<Bookmark> bookmark, absl::string_view saved);

  void SpoolUntilDrained() ABSL_LOCKS_EXCLUDED(mu_);
  void StopSpooling() ABSL_LOCKS_EXCLUDED(mu_);
  bool HasRoom() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const std::unique_ptr<Outbox> outbox_;
  const Submission common_;  // What all runs share.
  const std::optional<Bookmark> bookmark_;
  std::optional<SavedFile> file_;
  uint64_t skipped_inferences_ = 0;
  std::string first_launch_id_;
  uint64_t launch_ = 1;
  uint64_t runs_in_launch_ = 0;
  uint64_t inferences_in_launch_ = 0;

  absl::Mutex mu_;
  std::deque<Submission> queue_ ABSL_GUARDED_BY(mu_);
  size_t queued_bytes_ ABSL_GUARDED_BY(mu_) = 0;
  bool draining_ ABSL_GUARDED_BY(mu_) = false;
  absl::Status first_failure_;  // The spooler's until it has ended.
  std::thread spooler_;
};

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_RUN_FEED_H_
