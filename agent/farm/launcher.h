#ifndef FLEETPROF_AGENT_FARM_LAUNCHER_H_
#define FLEETPROF_AGENT_FARM_LAUNCHER_H_

#include <array>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/farm/execution.h"
#include "agent/farm/launch_metrics.h"
#include "agent/farm/leased_device.h"
#include "agent/farm/mirror.h"
#include "agent/farm/turns.h"
#include "base/file.h"
#include "schema/source/submission.h"

// Launches one command on one leased device. It needs no spool and no server.
//
//   ASSIGN_OR_RETURN(auto device, LeasedDevice::Open({.via = "ssh pi"}, {}));
//   Launcher launcher(*device, {.command = {"./run"}, .collect = {"a.etdp"}});
//   ASSIGN_OR_RETURN(LaunchRecord launch, launcher.Launch());
//   for (Submission& run : launch.runs) ...
namespace fleetprof {

// One build's command, and what is said about its runs.
struct Contender {
  std::vector<std::string> command;
  // Files, folders, patterns, or "-" for its output. With none, what it reports
  // through the agent library or prints as metrics is taken.
  std::vector<std::string> collect;
  // On a remote device: where a command with the library is to spool.
  std::string target_spool;
  absl::Duration timeout = absl::InfiniteDuration();
  RunDescription description;
  bool quiet = false;  // Do not show what it prints.
};

struct LaunchRecord {
  std::string failure;  // What went wrong with the command, if anything.
  // Ready to be spooled or decoded. A failed launch has at least one.
  std::vector<Submission> runs;
  uint64_t dropped_runs = 0;  // By a local command's library.
  absl::Duration duration;    // Without any waiting for the device.
  // Why launching again is of no use, such as a dump that cannot be read.
  absl::Status trouble;
  std::vector<std::string> spooled;  // The run files that are on the device.

  void SetLabel(absl::string_view name, const std::string& value);
};

class Launcher {
 public:
  // `device` must outlive it. Several launchers may take turns on one.
  Launcher(LeasedDevice& device, Contender contender);

  // Waits until the device is ready, and launches. On an error there is nothing
  // to record, and launching again is of no use.
  absl::StatusOr<LaunchRecord> Launch();

  // Launches the commands of two launchers on one device at once, and has them
  // take turns. The device's energy is that of both, so neither gets any.
  static absl::StatusOr<std::array<LaunchRecord, 2>> LaunchInTurns(
      const std::array<Launcher*, 2>& launchers, const TurnOptions& options);

  // Says that the runs are safe, so that the device's spool may drop them.
  void Stored(const LaunchRecord& record);

  const Contender& contender() const { return contender_; }

 private:
  struct Attempt;

  absl::StatusOr<Attempt> NewAttempt() const;
  // Waits until the device is ready.
  absl::StatusOr<Execution> Prepare(Attempt& attempt);
  absl::Status Start(Attempt& attempt);
  // `status` is that of its execution.
  absl::StatusOr<LaunchRecord> Conclude(Attempt& attempt, absl::Status status);
  Variables VariablesFor(const Attempt& attempt) const;
  absl::Status Gather(Attempt& attempt);
  absl::Status GatherOutput(Attempt& attempt);
  void ReadDump(const std::string& path, Attempt& attempt);
  void CheckReported(Attempt& attempt);
  void Describe(Attempt& attempt) const;

  LeasedDevice& device_;
  const Contender contender_;
  // What is listed before and after a launch: `collect` without "-", and last
  // the target's spool.
  std::vector<std::string> patterns_;
  bool collects_output_ = false;
  SubmissionReader reader_;
  bool ever_reported_ = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_LAUNCHER_H_
