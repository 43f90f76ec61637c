#ifndef FLEETPROF_STORAGE_SQLITE_COMMITTER_H_
#define FLEETPROF_STORAGE_SQLITE_COMMITTER_H_

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <thread>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "storage/run_store.h"
#include "storage/sqlite/connection.h"
#include "storage/sqlite/edit_log.h"
#include "storage/sqlite/writer.h"

namespace fleetprof::sqlite {

// The one thread that writes. Whatever queues up during one sync goes into the
// next transaction together. Safe to call from any thread.
class Committer {
 public:
  struct Job {
    // A failure undoes the whole transaction. A job that refuses its input
    // therefore does so before it writes, and keeps the refusal to itself.
    std::function<absl::Status(Writer&)> write;
    // Told whether the transaction was synced.
    std::function<void(const absl::Status&)> done;
  };

  // `on_commit` is told how long each transaction took, and may be empty.
  Committer(std::unique_ptr<Connection> connection, Sequence newest,
            std::function<void(absl::Duration)> on_commit);
  // Finishes the queued jobs.
  ~Committer();

  void Submit(Job job) ABSL_LOCKS_EXCLUDED(mu_);
  // Submits and waits.
  absl::Status Run(std::function<absl::Status(Writer&)> write);
  // Runs `work` on the writing thread, outside any transaction, and waits.
  absl::Status RunBetweenCommits(
      const std::function<absl::Status(Connection&)>& work);

  Sequence WaitForRuns(Sequence after, absl::Duration timeout)
      ABSL_LOCKS_EXCLUDED(mu_);
  uint64_t revision() const { return revision_; }
  EditLog& edits() { return edits_; }
  absl::Status Health() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Loop() ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status Await(
      std::function<absl::Status(Writer&)> write,
      const std::function<absl::Status(Connection&)>& afterwards);
  absl::Status Commit(const std::deque<Job>& jobs);

  const std::unique_ptr<Connection> connection_;
  const std::function<void(absl::Duration)> on_commit_;
  Writer writer_;
  std::atomic<uint64_t> revision_ = 1;
  EditLog edits_;

  absl::Mutex mu_;
  absl::CondVar queued_;
  absl::CondVar committed_;
  std::deque<Job> queue_ ABSL_GUARDED_BY(mu_);
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
  absl::Status health_ ABSL_GUARDED_BY(mu_);
  Sequence newest_ ABSL_GUARDED_BY(mu_);
  std::thread thread_;
};

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_COMMITTER_H_
