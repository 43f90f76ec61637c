#include "storage/sqlite/committer.h"

#include <algorithm>
#include <future>
#include <utility>

#include "absl/time/clock.h"
#include "base/log.h"
#include "base/status.h"

namespace fleetprof::sqlite {
namespace {

// How often a store that cannot write tries whether it can again.
constexpr absl::Duration kProbeInterval = absl::Milliseconds(500);

}  // namespace

Committer::Committer(std::unique_ptr<Connection> connection, Sequence newest,
                     std::function<void(absl::Duration)> on_commit)
    : connection_(std::move(connection)),
      on_commit_(std::move(on_commit)),
      writer_(*connection_),
      newest_(newest),
      thread_([this] { Loop(); }) {}

Committer::~Committer() {
  {
    const absl::MutexLock lock(&mu_);
    stopping_ = true;
    queued_.Signal();
  }
  thread_.join();
}

void Committer::Submit(Job job) {
  const absl::MutexLock lock(&mu_);
  queue_.push_back(std::move(job));
  queued_.Signal();
}

absl::Status Committer::Await(
    std::function<absl::Status(Writer&)> write,
    const std::function<absl::Status(Connection&)>& afterwards) {
  const auto result = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> finished = result->get_future();
  Submit({std::move(write), [&, result](const absl::Status& status) {
            result->set_value(
                status.ok() && afterwards ? afterwards(*connection_) : status);
          }});
  return finished.get();
}

absl::Status Committer::Run(std::function<absl::Status(Writer&)> write) {
  return Await(std::move(write), nullptr);
}

absl::Status Committer::RunBetweenCommits(
    const std::function<absl::Status(Connection&)>& work) {
  return Await([](Writer&) { return absl::OkStatus(); }, work);
}

Sequence Committer::WaitForRuns(Sequence after, absl::Duration timeout) {
  const absl::Time deadline = absl::Now() + timeout;
  const absl::MutexLock lock(&mu_);
  while (newest_ <= after && !committed_.WaitWithDeadline(&mu_, deadline)) {
  }
  return newest_;
}

absl::Status Committer::Health() {
  const absl::MutexLock lock(&mu_);
  return health_;
}

absl::Status Committer::Commit(const std::deque<Job>& jobs) {
  RETURN_IF_ERROR(connection_->Execute("BEGIN IMMEDIATE"));
  // Duplicates write nothing, so they cannot show that writing works again.
  if (jobs.empty()) RETURN_IF_ERROR(writer_.Probe());
  for (const Job& job : jobs) RETURN_IF_ERROR(job.write(writer_));
  RETURN_IF_ERROR(writer_.Flush());
  return connection_->Execute("COMMIT");
}

void Committer::Loop() {
  absl::Time next_probe = absl::InfiniteFuture();
  while (true) {
    std::deque<Job> jobs;
    {
      const absl::MutexLock lock(&mu_);
      while (queue_.empty() && !stopping_ &&
             !queued_.WaitWithDeadline(&mu_, next_probe)) {
      }
      if (queue_.empty() && stopping_) return;
      if (absl::Now() < next_probe) jobs.swap(queue_);
    }
    const absl::Time start = absl::Now();
    absl::Status status = Commit(jobs);
    if (!status.ok()) {
      connection_->RollBack();
      writer_.Forget();
      status = absl::UnavailableError(
          absl::StrCat("the store cannot write: ", status.message()));
    } else if (on_commit_) {
      on_commit_(absl::Now() - start);
    }
    edits_.Append(writer_.TakeEdits());
    ++revision_;
    if (!status.ok() || jobs.empty()) {
      next_probe = status.ok() ? absl::InfiniteFuture()
                   : jobs.empty()
                       ? absl::Now() + kProbeInterval
                       : std::min(next_probe, start + kProbeInterval);
    }
    {
      const absl::MutexLock lock(&mu_);
      if (!status.ok() && health_.ok()) {
        LogError("writes fail", {{"reason", status.message()}});
      }
      if (status.ok() && jobs.empty()) LogInfo("writes work again");
      if (!status.ok() || jobs.empty()) health_ = status;
      newest_ = std::max(newest_, writer_.newest());
      committed_.SignalAll();
    }
    for (const Job& job : jobs) job.done(status);
  }
}

}  // namespace fleetprof::sqlite
