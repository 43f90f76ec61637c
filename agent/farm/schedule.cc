#include "agent/farm/schedule.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "agent/farm/collector.h"
#include "agent/farm/handover.h"
#include "agent/farm/pool.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "schema/pairs.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kUploadBetweenLaunches = absl::Seconds(2);
// So many in a row are at least two of each build.
constexpr int kSuspectFailures = 4;

// Tells a device that is broken from builds that are.
class Peers {
 public:
  explicit Peers(size_t count) : working_(count, true) {}

  void SetWorking(size_t device, bool working) {
    const absl::MutexLock lock(&mutex_);
    working_[device] = working;
  }

  // Says that a device has run every build.
  void NoteSound(size_t device) {
    const absl::MutexLock lock(&mutex_);
    sound_.insert(device);
  }

  // Whether another device runs every build. Failing is quicker than measuring,
  // so this waits for those that are at work and have yet to show it.
  bool AnyOtherIsSound(size_t device) {
    const absl::MutexLock lock(&mutex_);
    working_[device] = false;
    sound_.erase(device);
    mutex_.Await(absl::Condition(this, &Peers::Decided));
    working_[device] = true;
    return !sound_.empty();
  }

 private:
  bool Decided() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !sound_.empty() ||
           std::count(working_.begin(), working_.end(), true) == 0;
  }

  absl::Mutex mutex_;
  std::vector<bool> working_ ABSL_GUARDED_BY(mutex_);
  std::set<size_t> sound_ ABSL_GUARDED_BY(mutex_);
};

// All the launches on one device.
class Shift {
 public:
  Shift(LeasedDevice& device, size_t index, const Schedule& schedule,
        Outbox& outbox, Peers& peers)
      : device_(device),
        index_(index),
        schedule_(schedule),
        outbox_(outbox),
        peers_(peers),
        handover_(device, &outbox) {
    launchers_.reserve(schedule.contenders.size());
    for (const Contender& contender : schedule.contenders) {
      launchers_.emplace_back(device, contender);
    }
    device.OnWaiting([this](bool waiting) {
      peers_.SetWorking(index_, !waiting);
      handover_.SetMeasuring(!waiting);
    });
  }

  absl::Status Work() {
    const size_t count = launchers_.size() * schedule_.repeat;
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) handover_.UploadInGap(kUploadBetweenLaunches);
      if (WaitForStop(i == 0 ? absl::ZeroDuration() : schedule_.pause)) {
        return absl::CancelledError("interrupted");
      }
      // A B B A: a steady drift, as of a device warming up, favours neither.
      if (launchers_.size() > 1 && i % 2 == 0) pair_ = RandomId();
      RETURN_IF_ERROR(
          LaunchOnce((i + 1) / 2 % launchers_.size(),
                     absl::StrCat("launch ", i + 1, " of ", count)));
      if (launchers_.size() > 1 && failures_in_a_row_ >= kSuspectFailures &&
          peers_.AnyOtherIsSound(index_)) {
        return absl::FailedPreconditionError(
            absl::StrCat("left out: it failed ", failures_in_a_row_,
                         " launches in a row, of both builds, which other "
                         "devices run"));
      }
    }
    return PullLeftovers();
  }

  int failed() const { return failed_; }

 private:
  absl::Status LaunchOnce(size_t turn, const std::string& which) {
    Launcher& launcher = launchers_[turn];
    absl::StatusOr<LaunchRecord> launch = launcher.Launch();
    handover_.SetMeasuring(false);
    RETURN_IF_ERROR(launch.status());
    if (!pair_.empty()) launch->SetLabel(kPairLabel, pair_);
    const absl::Status stored = handover_.Store(launcher, *launch);
    RETURN_IF_ERROR(launch->trouble);
    RETURN_IF_ERROR(stored);

    if (launch->failure.empty()) {
      failures_in_a_row_ = 0;
      succeeded_.insert(turn);
      if (succeeded_.size() == launchers_.size()) peers_.NoteSound(index_);
    } else {
      ++failures_in_a_row_;
      ++failed_;
    }
    const std::string& build =
        Label(launcher.contender().description.run.labels(), "build");
    PrintNote(absl::StrCat(
        device_.margin(), which, build.empty() ? "" : ", build ", build, ": ",
        launch->failure.empty()
            ? "done in " +
                  FormatNanoseconds(absl::ToDoubleNanoseconds(launch->duration))
            : launch->failure));
    return absl::OkStatus();
  }

  // Runs that were spooled outside any launch keep the labels that they have.
  absl::Status PullLeftovers() {
    const std::string& folder = schedule_.contenders[0].target_spool;
    if (folder.empty() || !device_.lease().held()) return absl::OkStatus();
    RETURN_IF_ERROR(device_.Tidy());
    return PullSpool(device_.target(), folder, outbox_).status();
  }

  LeasedDevice& device_;
  const size_t index_;
  const Schedule& schedule_;
  Outbox& outbox_;
  Peers& peers_;
  Handover handover_;
  std::vector<Launcher> launchers_;
  std::set<size_t> succeeded_;
  std::string pair_;  // Of the launch that is under way, if it is in one.
  int failures_in_a_row_ = 0;
  int failed_ = 0;
};

}  // namespace

bool LaunchOnAll(std::vector<std::unique_ptr<LeasedDevice>> devices,
                 const Schedule& schedule, Outbox& outbox) {
  Peers peers(devices.size());
  std::atomic<int> failed = 0;
  std::atomic<int> given_up = 0;
  InParallel(devices.size(), [&](size_t i) {
    const std::unique_ptr<LeasedDevice> device = std::move(devices[i]);
    Shift shift(*device, i, schedule, outbox, peers);
    const absl::Status worked = shift.Work();
    peers.SetWorking(i, false);
    failed += shift.failed();
    if (worked.ok()) return;
    ++given_up;
    PrintError(absl::StrCat(device->margin(), worked.message()));
  });
  if (failed > 0) PrintError(Counted(failed, "launch", "launches") + " failed");
  if (given_up > 0 && devices.size() > 1) {
    PrintError(absl::StrCat(given_up.load(), " of ", devices.size(),
                            " devices ended early"));
  }
  return failed == 0 && given_up == 0;
}

}  // namespace fleetprof
