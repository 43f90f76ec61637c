#ifndef FLEETPROF_AGENT_FARM_LAUNCHER_H_
#define FLEETPROF_AGENT_FARM_LAUNCHER_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/farm/collector.h"
#include "agent/farm/target.h"
#include "agent/outbox/outbox.h"
#include "schema/source/submission.h"

namespace fleetprof {

// One build's command, and what is said about its runs.
struct Contender {
  std::vector<std::string> command;
  std::string collect;  // A file or a folder, "-" for its output, or empty.
  RunDescription description;
};

struct LauncherOptions {
  Labels identity;  // For runs that name no device or device type.
  absl::Duration timeout = absl::InfiniteDuration();
  std::optional<double> cool_to_celsius;
  absl::Duration cool_timeout;
  std::string target_spool;
};

// Launches one contender on a target, and spools what comes of it.
class Launcher {
 public:
  // `target` and `outbox` must outlive it.
  Launcher(const Target& target, Outbox& outbox, LauncherOptions options,
           Contender contender);

  // Says what went wrong with the launch, which was then recorded as a failed
  // run, or nothing. An error means that launching again is of no use.
  absl::StatusOr<std::string> LaunchOnce();

 private:
  absl::StatusOr<device::Conditions> WaitUntilCool() const;
  Variables VariablesFor(const std::string& launch_id) const;
  absl::Status Gather(const FileStates& before, LaunchResult* result,
                      std::vector<Submission>* runs);
  absl::Status CheckReported(const spool::Usage& before, LaunchResult* result);

  const Target& target_;
  Outbox& outbox_;
  const LauncherOptions options_;
  const Contender contender_;
  SubmissionReader reader_;
  bool ever_reported_ = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_LAUNCHER_H_
