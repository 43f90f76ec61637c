#ifndef FLEETPROF_AGENT_MONITOR_RUN_FEED_H_
#define FLEETPROF_AGENT_MONITOR_RUN_FEED_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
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

// Labels the runs of a board, groups them into launches and spools them. A
// board does not wait for its reader, so the disk is left to another thread.
class RunFeed {
 public:
  // `source` names the port or file. `replayed` is the content of a file that
  // is read instead of a board; reading it again then adds no runs.
  static absl::StatusOr<std::unique_ptr<RunFeed>> Open(
      const OutboxFlags& outbox, const ClientFlags& client,
      const LabelFlags& labels, const std::string& source,
      absl::string_view replayed = {});
  ~RunFeed();

  // Says that the board's program has started again.
  void StartLaunch();

  // Waits only while much is still to be spooled.
  void Add(BoardRun run) ABSL_LOCKS_EXCLUDED(mu_);

  // Spools all that was added, and gives the uploads time even after Ctrl-C.
  // Fails if a run could not be spooled. The caller then closes `outbox()`.
  absl::Status Drain() ABSL_LOCKS_EXCLUDED(mu_);

  Outbox& outbox() { return *outbox_; }
  const v1::Context& context() const { return common_.run.context(); }

 private:
  RunFeed(std::unique_ptr<Outbox> outbox, Submission common,
          std::string replay_hash);

  void SpoolUntilDrained() ABSL_LOCKS_EXCLUDED(mu_);
  void StopSpooling() ABSL_LOCKS_EXCLUDED(mu_);
  bool HasRoom() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const std::unique_ptr<Outbox> outbox_;
  const Submission common_;  // What all runs share.
  const std::string replay_hash_;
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
