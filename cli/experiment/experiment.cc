#include "cli/experiment/experiment.h"

#include <algorithm>
#include <map>
#include <memory>
#include <thread>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "agent/farm/handover.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "proto/values.h"
#include "schema/pairs.h"

namespace fleetprof {
namespace {

// A base that fails this often in a row cannot run on the device.
constexpr int kMostBaseFailures = 3;
constexpr absl::Duration kLookInterval = absl::Milliseconds(100);
constexpr absl::Duration kUploadBetweenPairs = absl::Milliseconds(500);

std::string TypeOf(const LeasedDevice& device) {
  return Label(device.labels(), "device_type");
}

// The pairs on one device.
class Station {
 public:
  Station(const Experiment& experiment, LeasedDevice& device,
          Scoreboard& scoreboard, Outbox* outbox)
      : experiment_(experiment),
        device_(device),
        scoreboard_(scoreboard),
        handover_(device, outbox),
        launchers_{{{device, experiment.contenders[0]},
                    {device, experiment.contenders[1]}}} {}

  absl::Status Work() {
    const std::string type = TypeOf(device_);
    for (size_t count = 0; !StopRequested() && scoreboard_.Claim(type);
         ++count) {
      // A B, B A: a steady drift favours neither.
      absl::StatusOr<BothSides<LaunchRecord>> pair = LaunchPair(count % 2);
      if (!pair.ok()) {
        scoreboard_.Withdraw(type);
        return pair.status();
      }
      const absl::Status judged = scoreboard_.Add(type, *pair);
      Store(*pair);
      RETURN_IF_ERROR(judged);
      RETURN_IF_ERROR(CheckBase((*pair)[0]));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<BothSides<LaunchRecord>> LaunchPair(size_t first) {
    const size_t second = 1 - first;
    handover_.SetMeasuring(true);
    BothSides<LaunchRecord> pair;
    if (experiment_.turns) {
      ASSIGN_OR_RETURN(pair, Launcher::LaunchInTurns(
                                 {&launchers_[first], &launchers_[second]},
                                 *experiment_.turns));
      if (first == 1) std::swap(pair[0], pair[1]);
    } else {
      for (const size_t side : {first, second}) {
        ASSIGN_OR_RETURN(pair[side],
                         About(SideName(side), launchers_[side].Launch()));
      }
    }
    const std::string name = RandomId();
    for (size_t side = 0; side < 2; ++side) {
      RETURN_IF_ERROR(About(SideName(side), pair[side].trouble));
      pair[side].SetLabel(kPairLabel, name);
      pair[side].SetLabel(kExperimentLabel, experiment_.id);
      // Whatever a runner calls its build, it is this side.
      const Labels& own = experiment_.contenders[side].description.run.labels();
      pair[side].SetLabel("build", Label(own, "build"));
    }
    if (!pair[1].failure.empty() && !std::exchange(head_has_failed_, true)) {
      PrintNote(
          absl::StrCat(device_.margin(), "the head failed: ", pair[1].failure));
    }
    return pair;
  }

  static const char* SideName(size_t side) {
    return side == 0 ? "the base" : "the head";
  }

  // The verdict does not rest on this, so trouble here is only a warning.
  void Store(const BothSides<LaunchRecord>& pair) {
    for (size_t side = 0; side < 2; ++side) {
      const absl::Status stored = handover_.Store(launchers_[side], pair[side]);
      if (!stored.ok()) PrintWarning(stored.message());
    }
    handover_.SetMeasuring(false);
    handover_.UploadInGap(kUploadBetweenPairs);
  }

  absl::Status CheckBase(const LaunchRecord& base) {
    base_failures_ = base.failure.empty() ? 0 : base_failures_ + 1;
    if (base_failures_ < kMostBaseFailures) return absl::OkStatus();
    return absl::FailedPreconditionError("the base cannot run: " +
                                         base.failure);
  }

  const Experiment& experiment_;
  LeasedDevice& device_;
  Scoreboard& scoreboard_;
  Handover handover_;
  BothSides<Launcher> launchers_;
  int base_failures_ = 0;
  bool head_has_failed_ = false;
};

// The devices that are at work, and those that were given up.
class Roster {
 public:
  void Begin(const LeasedDevice& device) {
    const absl::MutexLock lock(&mutex_);
    working_[device.name()] = TypeOf(device);
  }

  void End(const LeasedDevice& device, const absl::Status& status) {
    const absl::MutexLock lock(&mutex_);
    working_.erase(device.name());
    if (status.ok() || (absl::IsCancelled(status) && StopRequested())) return;
    errors_[device.name()] = absl::StrCat(device.margin(), status.message());
  }

  // Waits a moment, unless nobody works any more.
  bool AnyWorksOnAnOpenCase(const Scoreboard& scoreboard) {
    const absl::MutexLock lock(&mutex_);
    const auto idle = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return working_.empty();
    };
    mutex_.AwaitWithTimeout(absl::Condition(&idle), kLookInterval);
    return std::ranges::any_of(working_, [&](const auto& device) {
      return scoreboard.IsOpen(device.second);
    });
  }

  std::map<std::string, std::string> errors() const {
    const absl::MutexLock lock(&mutex_);
    return errors_;
  }

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, std::string> working_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> errors_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

ExperimentEnd RunExperiment(const Experiment& experiment, DevicePool pool,
                            const std::function<DevicePool()>& reopen,
                            Scoreboard& scoreboard, Outbox* outbox) {
  std::map<std::string, std::string> types;
  for (const auto& device : pool.devices) {
    types[device->name()] = TypeOf(*device);
    scoreboard.Expect(TypeOf(*device));
  }
  Roster roster;
  const auto is_needed = [&](const std::string& name) {
    return types.contains(name) && scoreboard.IsOpen(types[name]) &&
           !roster.errors().contains(name);
  };
  ExperimentEnd end;
  const Stopwatch running;
  while (!pool.devices.empty()) {
    std::vector<std::thread> threads;
    for (std::unique_ptr<LeasedDevice>& one : pool.devices) {
      roster.Begin(*one);
      threads.emplace_back([&, device = std::move(one)]() mutable {
        roster.End(*device,
                   Station(experiment, *device, scoreboard, outbox).Work());
        device.reset();
      });
    }
    while (roster.AnyWorksOnAnOpenCase(scoreboard) && !end.out_of_time) {
      end.out_of_time = running.elapsed() >= experiment.budget;
    }
    {
      // This ends the launches and the waits that are of no more use.
      const ScopedStop stop;
      for (std::thread& thread : threads) thread.join();
    }
    // Alarms are corrected over all cases, so one can reopen another.
    if (end.out_of_time || StopRequested() ||
        std::ranges::none_of(
            types, [&](const auto& one) { return is_needed(one.first); })) {
      break;
    }
    pool = reopen();
    std::erase_if(pool.devices, [&](const auto& device) {
      return !is_needed(device->name()) ||
             TypeOf(*device) != types[device->name()];
    });
  }
  if (outbox != nullptr) outbox->SetHeld(false);
  for (const auto& [device, error] : roster.errors()) {
    end.errors.push_back(error);
  }
  return end;
}

}  // namespace fleetprof
