#include "agent/monitor/follow.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/time/clock.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"

namespace fleetprof::monitor {
namespace {

using event_recorder::Record;

constexpr absl::Duration kFirstRetryDelay = absl::Milliseconds(10);
constexpr absl::Duration kLongestReconnectDelay = absl::Seconds(1);
// A ring that comes to life fills quickly, so it is asked more often.
constexpr absl::Duration kLongestNotReadyDelay = absl::Milliseconds(20);
constexpr absl::Duration kWarningInterval = absl::Seconds(10);

// A quarter of the time in which Arm's firmware, sampling a U85 at 1 kHz,
// fills the ring.
absl::Duration IntervalFor(uint32_t record_count) {
  return std::clamp(absl::Microseconds(25) * int64_t{record_count},
                    absl::Milliseconds(1), absl::Milliseconds(50));
}

class Follower {
 public:
  Follower(const Connector& connect, const FollowOptions& options,
           SampleSink& sink)
      : connect_(connect),
        options_(options),
        sink_(sink),
        ring_(options.location, options.only_new, options.last_read),
        reset_(options.reset) {}

  Followed Run() && {
    result_.fault = Loop();
    assembler_.AbandonOpenEvents();
    result_.counts = assembler_.counts();
    result_.counts.rejected += ring_.pending().size();
    result_.last_read = ring_.last_read();
    return std::move(result_);
  }

 private:
  absl::Status Loop() {
    absl::Time deadline = absl::Now() + options_.patience;
    for (bool last = false; !last;) {
      // After Ctrl-C the ring is read once more.
      last = StopRequested() || absl::Now() >= deadline;
      const absl::StatusOr<Poll> poll = Look(/*may_connect=*/!StopRequested());
      absl::Duration pause;
      if (poll.ok()) {
        if (!std::exchange(result_.attached, true)) {
          deadline = absl::Now() + options_.duration;
          last = StopRequested() || options_.duration == absl::ZeroDuration();
        }
        pause = Take(*poll);
      } else if (last && !result_.attached) {
        return poll.status();
      } else {
        ASSIGN_OR_RETURN(pause, Endure(poll.status()));
      }
      if (result_.attached) RETURN_IF_ERROR(sink_.Flush());
      if (!last) WaitForStop(std::min(pause, deadline - absl::Now()));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Poll> Look(bool may_connect) {
    if (memory_ == nullptr) {
      if (!may_connect) {
        return trouble_.ok() ? absl::UnavailableError("stopped") : trouble_;
      }
      ASSIGN_OR_RETURN(memory_, connect_(reset_));
      reset_ = false;
    }
    absl::StatusOr<Poll> poll = ring_.Read(*memory_);
    if (!memory_->Release().ok() || absl::IsUnavailable(poll.status())) {
      memory_.reset();
    }
    return poll;
  }

  // Hands on what a poll found, and says how long to sleep.
  absl::Duration Take(const Poll& poll) {
    if (!trouble_.ok()) LogInfo("reading the ring");
    trouble_ = absl::OkStatus();
    retry_delay_ = kFirstRetryDelay;

    if (poll.gap) assembler_.AbandonOpenEvents();
    if (poll.restarted) {
      LogInfo("the firmware has restarted");
      // The recorder's own event marks the very place, unless it was lost.
      if (std::none_of(poll.records.begin(), poll.records.end(),
                       [](const Record& record) {
                         return record.starts_init_event();
                       })) {
        sink_.Restart();
      }
    }
    if (poll.lost > 0) CountLoss(poll.lost);
    sink_.AddRecords({reinterpret_cast<const char*>(poll.records.data()),
                      poll.records.size() * sizeof(Record)});
    for (size_t i = 0; i < poll.records.size(); ++i) {
      sink_.SetRepeating(i < poll.repeated);
      if (const auto event = assembler_.Add(poll.records[i])) {
        sink_.AddEvent(*event);
      }
    }
    sink_.SetRepeating(false);
    if (options_.poll_interval) return *options_.poll_interval;
    const bool filling_fast = poll.records.size() > ring_.record_count() / 2;
    return filling_fast ? absl::ZeroDuration()
                        : IntervalFor(ring_.record_count());
  }

  void CountLoss(uint64_t records) {
    result_.lost += records;
    sink_.AddLoss(records);
    if (absl::Now() < next_loss_warning_) return;
    next_loss_warning_ = absl::Now() + kWarningInterval;
    LogWarning(
        "the ring overflowed; raise the firmware's EVENT_RECORD_COUNT or "
        "sample less often",
        {{"records_lost", absl::StrCat(result_.lost)}});
  }

  // Says how long to wait before another try, if one can help.
  absl::StatusOr<absl::Duration> Endure(const absl::Status& trouble) {
    const bool not_ready = absl::IsFailedPrecondition(trouble);
    if (!not_ready && !absl::IsUnavailable(trouble)) return trouble;
    if (trouble_.ok() ||
        (trouble != said_ && absl::Now() >= next_trouble_warning_)) {
      LogWarning("waiting for the target", {{"reason", trouble.message()}});
      said_ = trouble;
      next_trouble_warning_ = absl::Now() + kWarningInterval;
    }
    trouble_ = trouble;
    retry_delay_ =
        std::min(2 * retry_delay_,
                 not_ready ? kLongestNotReadyDelay : kLongestReconnectDelay);
    return retry_delay_;
  }

  const Connector& connect_;
  const FollowOptions& options_;
  SampleSink& sink_;
  RingReader ring_;
  event_recorder::Assembler assembler_;
  std::unique_ptr<TargetMemory> memory_;
  bool reset_;  // Only the first connection resets.
  Followed result_;

  absl::Status trouble_;  // With the latest poll.
  absl::Status said_;     // In the latest warning.
  absl::Duration retry_delay_ = kFirstRetryDelay;
  absl::Time next_trouble_warning_;
  absl::Time next_loss_warning_;
};

}  // namespace

Followed Follow(const Connector& connect, const FollowOptions& options,
                SampleSink& sink) {
  return Follower(connect, options, sink).Run();
}

}  // namespace fleetprof::monitor
