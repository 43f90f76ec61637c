#ifndef FLEETPROF_CLI_EXPERIMENT_SCOREBOARD_H_
#define FLEETPROF_CLI_EXPERIMENT_SCOREBOARD_H_

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "agent/farm/launcher.h"
#include "analysis/policy/policy.h"
#include "cli/compare/local_side.h"
#include "cli/experiment/progress.h"

namespace fleetprof {

// The base's and the head's.
template <typename T>
using BothSides = std::array<T, 2>;

// The pairs of an experiment, judged as they come. Thread-safe.
class Scoreboard {
 public:
  struct Options {
    BothSides<Side> sides;  // Without parts.
    Policy policy;
    uint32_t most_pairs = 0;  // On each device type.
    bool stops_early = true;  // Once more pairs would add nothing.
    std::function<Want(const v1::CompareResponse&, int, uint32_t)> want =
        WhatIsWanted;
    bool shows_progress = true;
  };

  explicit Scoreboard(Options options);

  // Says that the experiment has a device of this type.
  void Expect(const std::string& device_type);

  // Whether to make another pair on a device of this type. If so, Add or
  // Withdraw must follow.
  bool Claim(const std::string& device_type);
  void Withdraw(const std::string& device_type);
  // An error is for a run that cannot be read. The pair then does not count.
  absl::Status Add(const std::string& device_type,
                   const BothSides<LaunchRecord>& pair);

  // Whether more pairs on this device type are wanted and allowed.
  bool IsOpen(const std::string& device_type) const;
  bool base_ever_ran() const;

  // These end the showing of progress.
  absl::StatusOr<v1::CompareResponse> Answer(bool all_operators);
  v1::MeasureNoiseResponse Noise();

 private:
  struct Type {
    uint32_t pairs = 0;
    uint32_t claimed = 0;  // Those and the ones under way.
    bool wanted = true;
  };

  bool IsOpen(const Type& type) const;
  BothSides<Side> SidesOf(const BothSides<LaunchSet>& launches) const;
  BothSides<LaunchSet> SoFar() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Rejudge() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Options options_;
  mutable absl::Mutex mutex_;
  BothSides<LocalLaunches> launches_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Type> types_ ABSL_GUARDED_BY(mutex_);
  bool base_ever_ran_ ABSL_GUARDED_BY(mutex_) = false;
  Progress progress_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_EXPERIMENT_SCOREBOARD_H_
