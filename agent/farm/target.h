#ifndef FLEETPROF_AGENT_FARM_TARGET_H_
#define FLEETPROF_AGENT_FARM_TARGET_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/farm/process.h"
#include "agent/farm/shell.h"

namespace fleetprof {

// The exit status with which a script makes Target::Run give ABORTED.
inline constexpr int kAbortedStatus = 75;

// How much of a script may be a list of paths. adb takes 64 KiB in all.
inline constexpr size_t kMostPathBytes = size_t{24} << 10;

struct ScriptOptions {
  absl::Duration timeout = absl::Minutes(1);
  bool interruptible = false;
  int input = -1;  // A descriptor for standard input.
};

// The machine that runs the models: this one, or one behind a prefix such as
// "adb shell" that hands one argument to a shell there.
// docs/reference/launching.md lists the tools that it needs. Thread-safe.
class Target {
 public:
  // `via` is empty for this machine, and `sysfs` for /sys.
  Target(std::string via, std::string sysfs);

  bool remote() const { return !via_.empty(); }
  const std::string& sysfs() const { return sysfs_; }
  // For messages.
  std::string Name() const;

  // A prefix may end in "run-as PACKAGE". Scripts run without that part, since
  // an app can neither see leases nor read sensors. These put it back, for what
  // concerns the command and its files.
  const std::string& app_words() const { return app_words_; }
  std::string AsApp(const std::string& script) const;

  // What each script prints. They run in turn, in one round trip, up to the
  // first whose status is not 0. UNAVAILABLE if the target does not answer.
  absl::StatusOr<std::vector<std::string>> Run(
      const std::vector<std::string>& scripts,
      const ScriptOptions& options = {}) const;

  // The bytes of each of the app's files that is there, in one round trip that
  // ends with the script `then`.
  absl::StatusOr<std::vector<std::optional<std::string>>> Fetch(
      const std::vector<std::string>& paths,
      const std::string& then = ":") const;

  // The process on this machine that runs a script on the target.
  ProcessOptions ProcessFor(const std::string& script) const;
  // The error for such a process that ended before its script did.
  absl::Status Unreachable(const LastWords& errors) const;

 private:
  std::string via_;
  std::string shell_words_;
  std::string app_words_;
  std::string sysfs_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_TARGET_H_
