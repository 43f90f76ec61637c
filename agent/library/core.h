#ifndef FLEETPROF_AGENT_LIBRARY_CORE_H_
#define FLEETPROF_AGENT_LIBRARY_CORE_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "agent/library/courier.h"
#include "agent/library/description.h"
#include "agent/library/numbering.h"
#include "agent/spool/spool.h"
#include "fleetprof/agent.h"

namespace fleetprof::agent::internal {

// Hands `text` to Options::warn, or prints it.
void Warn(const Options& options, const std::string& text) noexcept;

// An Agent's queue, and the thread that empties it into the spool. The thread
// shares ownership, so that a disk that hangs cannot keep the app from exiting.
class Core {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // The end of a wait of any length, without overflow.
  static Time After(std::chrono::milliseconds timeout);

  // Null if the agent is off. `make_courier` is null in the spool-only form.
  static std::shared_ptr<Core> Start(Options options,
                                     CourierFactory make_courier) noexcept;
  Core(Options options, CourierFactory make_courier);

  // False in the child of a fork, which has no thread and must not lock.
  bool alive() const;
  const Options& options() const { return options_; }

  // Queues copies of `payload`, `info` and its files, after `amend` has had its
  // say. If there is no room or no memory, counts a drop.
  template <typename Amend>
  bool Enqueue(std::string_view payload, const RunInfo& info,
               size_t other_bytes, const Amend& amend) noexcept {
    QueuedRun run;
    if (!Admit(payload.size() + other_bytes, info, &run)) return false;
    try {
      run.info = info;
      amend(run);
      Push(payload, &run);
      return true;
    } catch (const std::exception&) {
      Abandon(run);
      return false;
    }
  }

  void CountDropped();
  // Asks for a reading of the conditions, because a run begins.
  void MarkStart();
  void AddHold(int change);
  FlushResult Flush(Time deadline, bool persistent);
  void Stop();

 private:
  bool Admit(size_t bytes, const RunInfo& info, QueuedRun* run);
  void Push(std::string_view payload, QueuedRun* run);
  void Abandon(const QueuedRun& run);

  // These need the mutex.
  bool Held() const { return holds_ > 0 && flushing_ == 0 && !stopping_; }
  bool MayWrite() const;
  void PassOnHold();

  // These run on the thread.
  void Work();
  void Step(std::unique_lock<std::mutex>& lock);
  void Begin(std::unique_lock<std::mutex>& lock);
  void ReadConditions(std::unique_lock<std::mutex>& lock);
  void WriteOldest(std::unique_lock<std::mutex>& lock);
  void TallyDrops(std::unique_lock<std::mutex>& lock);
  spool::Error OpenSpool();
  void StartCourier();
  bool Write(QueuedRun* run);
  void NoteSpoolDepth();
  void SayWhatWaits();

  Options options_;  // The thread completes its labels, which only it reads.
  const CourierFactory make_courier_;
  const uint32_t fork_generation_;
  std::thread thread_;
  std::shared_mutex warning_;  // Guards the next, while the app is warned.
  bool agent_is_gone_ = false;

  // Only the thread uses these.
  std::unique_ptr<spool::Spool> spool_;
  Numbering numbering_;
  int last_error_ = 0;
  bool said_queue_is_full_ = false;
  bool said_no_courier_ = false;

  std::mutex mutex_;  // Never held over a read or a write. Guards the rest.
  std::condition_variable work_;
  std::condition_variable progress_;
  std::deque<QueuedRun> queue_;
  size_t queue_bytes_ = 0;
  // Buffers are used again: fresh pages would cost Submit more than its copy.
  std::vector<std::string> spare_buffers_;
  uint64_t pushed_ = 0;
  uint64_t finished_ = 0;
  uint64_t dropped_ = 0;
  uint64_t untallied_drops_ = 0;
  int holds_ = 0;
  int flushing_ = 0;
  bool wants_conditions_ = true;
  std::shared_ptr<const device::Conditions> conditions_;
  Time conditions_time_;
  bool started_ = false;
  bool stopping_ = false;
  bool stopped_ = false;
  std::string spool_problem_;
  std::shared_ptr<Courier> courier_;
  // The runs in the spool plus those that the courier had taken out of it.
  uint64_t ever_spooled_ = 0;
};

}  // namespace fleetprof::agent::internal

#endif  // FLEETPROF_AGENT_LIBRARY_CORE_H_
