#include "storage/sql/committer.h"

#include <algorithm>
#include <future>
#include <string>
#include <utility>

#include "absl/time/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/status.h"

namespace fleetprof::sql {
namespace {

// How often a store that cannot write tries whether it can again.
constexpr absl::Duration kProbeInterval = absl::Milliseconds(500);
constexpr size_t kProbeBytes = 256 * kKiB;
// Of one transaction, which other servers wait for.
constexpr size_t kMaxRuns = 1024;
constexpr size_t kMaxBytes = 32 * kMiB;
// Gathering ends at a pause in the arrivals, in time, or with enough of them.
constexpr absl::Duration kGatherPause = absl::Milliseconds(1);
constexpr absl::Duration kMaxGathering = absl::Milliseconds(50);
constexpr size_t kEnoughRuns = 128;
// How much smaller each try of a deletion is than the last.
constexpr int64_t kRetryShrink = 8;

// Writes about as much as a run does. Duplicates write next to nothing, so they
// cannot show that writing works again.
absl::Status Probe(Connection& connection) {
  std::string data;  // New bytes, since SQLite skips a write of the same ones.
  while (data.size() < kProbeBytes) data += RandomId();
  return connection.Execute("UPDATE write_probe SET data = ?1", Blob{data});
}

}  // namespace

Committer::Committer(Connector connect, Disk* disk,
                     std::function<void(absl::Duration)> on_commit)
    : connection_(std::move(connect), 1),
      disk_(disk),
      on_commit_(std::move(on_commit)),
      thread_([this] { Loop(); }) {}

Committer::~Committer() {
  {
    const absl::MutexLock lock(&mu_);
    stopping_ = true;
    queued_.Signal();
  }
  thread_.join();
}

void Committer::Submit(Arrival arrival) {
  const absl::MutexLock lock(&mu_);
  arrivals_.push_back(std::move(arrival));
  queued_.Signal();
}

absl::Status Committer::Run(Write write, Afterwards afterwards) {
  return Await({std::move(write), std::move(afterwards)});
}

absl::Status Committer::Free(int64_t most, const Deletion& deletion,
                             const Afterwards& afterwards) {
  const Write write = [&](Transaction& transaction) {
    return deletion(transaction, most);
  };
  absl::Status status = Run(write, afterwards);
  for (; !status.ok() && disk_ != nullptr && most > 0;
       most = most > 1 ? std::max<int64_t>(1, most / kRetryShrink) : 0) {
    status = Await({write, afterwards, /*in_reserve=*/true});
  }
  return status;
}

absl::Status Committer::Free(const Write& write) {
  return Free(
      1, [&](Transaction& transaction, int64_t) { return write(transaction); });
}

void Committer::Post(Write write, std::function<void(absl::Status)> done) {
  Enqueue({.write = std::move(write), .done = std::move(done)});
}

void Committer::Enqueue(Job job) {
  const absl::MutexLock lock(&mu_);
  jobs_.push_back(std::move(job));
  queued_.Signal();
}

absl::Status Committer::Await(Job job) {
  const auto result = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> finished = result->get_future();
  job.done = [result](absl::Status status) {
    result->set_value(std::move(status));
  };
  Enqueue(std::move(job));
  return finished.get();
}

void Committer::WaitForRuns(Sequence after, absl::Time deadline) {
  const absl::MutexLock lock(&mu_);
  while (newest_ <= after && !committed_.WaitWithDeadline(&mu_, deadline)) {
  }
}

absl::Status Committer::Health() {
  if (disk_ != nullptr) RETURN_IF_ERROR(disk_->Check());
  const absl::MutexLock lock(&mu_);
  return health_;
}

void Committer::Gather() {
  const absl::Time deadline = absl::Now() + kMaxGathering;
  for (size_t seen = SIZE_MAX; absl::Now() < deadline;
       absl::SleepFor(kGatherPause)) {
    const absl::MutexLock lock(&mu_);
    const size_t queued = arrivals_.size();
    if (queued == std::exchange(seen, queued) || queued >= kEnoughRuns) return;
  }
}

Committer::Work Committer::TakeWork() {
  Work work;
  if (const auto alone = std::ranges::find_if(jobs_, &Job::in_reserve);
      alone != jobs_.end()) {
    work.jobs.push_back(std::move(*alone));
    jobs_.erase(alone);
    return work;
  }
  work.jobs = std::exchange(jobs_, {});
  work.arrivals.reserve(std::min(arrivals_.size(), kMaxRuns));
  size_t bytes = 0;
  while (!arrivals_.empty() && work.arrivals.size() < kMaxRuns &&
         bytes < kMaxBytes) {
    const EncodedRun& run =
        work.arrivals.emplace_back(std::move(arrivals_.front())).encoded;
    arrivals_.pop_front();
    bytes +=
        run.run.ByteSizeLong() + run.durations.size() + run.original.size();
  }
  return work;
}

absl::StatusOr<Sequence> Committer::Commit(Connection& connection, Work& work) {
  ASSIGN_OR_RETURN(const State state, State::Read(connection));
  Transaction transaction(connection, state);
  if (work.empty()) RETURN_IF_ERROR(Probe(connection));
  RETURN_IF_ERROR(PutRuns(transaction, absl::MakeSpan(work.arrivals)));
  for (const Job& job : work.jobs) RETURN_IF_ERROR(job.write(transaction));
  RETURN_IF_ERROR(transaction.Flush());
  if (disk_ != nullptr) RETURN_IF_ERROR(disk_->PrepareCommit());
  RETURN_IF_ERROR(connection.Commit());
  if (disk_ != nullptr) RETURN_IF_ERROR(disk_->Check());
  return transaction.state().newest;
}

absl::Status Committer::Do(Work& work) {
  const absl::Time start = absl::Now();
  const absl::StatusOr<Pool::Lease> connection = connection_.Begin();
  const absl::StatusOr<Sequence> newest =
      connection.ok() ? Commit(**connection, work) : connection.status();
  absl::Status status =
      AsUnavailable(About("the store cannot write", newest.status()));
  if (status.ok() && on_commit_) on_commit_(absl::Now() - start);
  {
    const absl::MutexLock lock(&mu_);
    if (!status.ok() && health_.ok()) {
      LogError("writes fail", {{"reason", status.message()}});
    }
    if (status.ok() && work.empty()) LogInfo("writes work again");
    if (!status.ok() || work.empty()) health_ = status;
    newest_ = newest.value_or(newest_);
    committed_.SignalAll();
  }
  for (Arrival& arrival : work.arrivals) {
    if (!status.ok()) arrival.result = status;
    arrival.done(std::move(arrival.result));
  }
  for (Job& job : work.jobs) {
    job.done(status.ok() && job.afterwards ? job.afterwards(**connection)
                                           : status);
  }
  return status;
}

void Committer::Loop() {
  absl::Time next_probe = absl::InfiniteFuture();
  bool busy = false;    // A lone sender of one run at a time never waits.
  bool probed = false;  // Work gets a turn between any two probes.
  while (true) {
    Work work;
    if (busy) Gather();
    {
      const absl::MutexLock lock(&mu_);
      while (arrivals_.empty() && jobs_.empty() && !stopping_ &&
             !queued_.WaitWithDeadline(&mu_, next_probe)) {
      }
      if (arrivals_.empty() && jobs_.empty() && stopping_) return;
      if (probed || absl::Now() < next_probe) work = TakeWork();
    }
    probed = work.empty();
    busy = work.arrivals.size() > 1;
    if (work.in_reserve()) disk_->OpenReserve();
    const bool failed = !Do(work).ok();
    if (work.in_reserve()) disk_->CloseReserve();
    if (probed) next_probe = absl::InfiniteFuture();
    if (failed) next_probe = std::min(next_probe, absl::Now() + kProbeInterval);
  }
}

}  // namespace fleetprof::sql
