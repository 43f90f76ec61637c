#ifndef FLEETPROF_STORAGE_SQL_COMMITTER_H_
#define FLEETPROF_STORAGE_SQL_COMMITTER_H_

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "storage/run_store.h"
#include "storage/sql/disk.h"
#include "storage/sql/pool.h"
#include "storage/sql/run_writer.h"
#include "storage/sql/transaction.h"

namespace fleetprof::sql {

// A server's one thread that writes. Whatever queues up during one sync goes
// into the next transaction together. Safe to call from any thread.
class Committer {
 public:
  // A failure undoes the whole transaction. A write that refuses its input
  // therefore does so before it changes anything, and keeps that to itself.
  using Write = std::function<absl::Status(Transaction&)>;
  // A write that deletes up to `most` things. It may be tried several times.
  using Deletion = std::function<absl::Status(Transaction&, int64_t most)>;
  using Afterwards = std::function<absl::Status(Connection&)>;

  // `on_commit` is told how long each transaction took, and may be empty.
  // `disk` is null for a database on another machine.
  Committer(Connector connect, Disk* disk,
            std::function<void(absl::Duration)> on_commit);
  // Finishes what is queued.
  ~Committer();

  // The arrival's callback is called once its transaction has ended.
  void Submit(Arrival arrival) ABSL_LOCKS_EXCLUDED(mu_);
  // Likewise.
  void Post(Write write, std::function<void(absl::Status)> done)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Waits for `write` to be durable, and then for `afterwards`, which has the
  // writing connection outside any transaction.
  absl::Status Run(Write write, Afterwards afterwards = nullptr)
      ABSL_LOCKS_EXCLUDED(mu_);
  // Likewise, but it works on a full disk too: in the reserve, and with fewer
  // than `most` if need be.
  absl::Status Free(int64_t most, const Deletion& deletion,
                    const Afterwards& afterwards = nullptr)
      ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status Free(const Write& write) ABSL_LOCKS_EXCLUDED(mu_);

  // Waits until this server has committed a run past `after`, or `deadline`.
  void WaitForRuns(Sequence after, absl::Time deadline)
      ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status Health() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Job {
    Write write;
    Afterwards afterwards;
    bool in_reserve = false;  // It then has a transaction to itself.
    std::function<void(absl::Status)> done;
  };
  struct Work {
    bool empty() const { return arrivals.empty() && jobs.empty(); }
    bool in_reserve() const { return !jobs.empty() && jobs[0].in_reserve; }

    std::vector<Arrival> arrivals;
    std::vector<Job> jobs;
  };

  void Enqueue(Job job) ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status Await(Job job) ABSL_LOCKS_EXCLUDED(mu_);
  void Loop() ABSL_LOCKS_EXCLUDED(mu_);
  // Waits a little, while runs keep arriving. A transaction writes whole pages
  // of every index, so each run of a large one costs far less.
  void Gather() ABSL_LOCKS_EXCLUDED(mu_);
  Work TakeWork() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Gives the newest run's number.
  absl::StatusOr<Sequence> Commit(Connection& connection, Work& work);
  absl::Status Do(Work& work) ABSL_LOCKS_EXCLUDED(mu_);

  Pool connection_;
  Disk* const disk_;
  const std::function<void(absl::Duration)> on_commit_;

  absl::Mutex mu_;
  absl::CondVar queued_;
  absl::CondVar committed_;
  std::deque<Arrival> arrivals_ ABSL_GUARDED_BY(mu_);
  std::vector<Job> jobs_ ABSL_GUARDED_BY(mu_);
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
  absl::Status health_ ABSL_GUARDED_BY(mu_);
  Sequence newest_ ABSL_GUARDED_BY(mu_) = 0;
  std::thread thread_;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_COMMITTER_H_
