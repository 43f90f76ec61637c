#ifndef FLEETPROF_AGENT_FARM_TARGET_H_
#define FLEETPROF_AGENT_FARM_TARGET_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/device/device.h"
#include "agent/farm/process.h"

namespace fleetprof {

struct Launch {
  std::vector<std::string> command;
  Variables variables;
  absl::Duration timeout = absl::InfiniteDuration();
  bool keep_output = false;
};

struct LaunchResult {
  std::string failure;  // Empty if it exited with status 0.
  std::string output;   // Its standard output, if that was to be kept.
};

// The machine that runs the models: this one, or one behind a prefix such as
// "adb shell" that hands one argument to a POSIX shell there. Of that machine
// it needs only sh, base64, cksum, find, rm, stat, uname and wc.
class Target {
 public:
  struct Identity {
    std::string device;
    std::string device_type;
  };

  // `via` is empty for this machine, and `sysfs` for /sys.
  Target(std::string via, std::string sysfs);

  bool remote() const { return !via_.empty(); }

  // What a script prints. Fails if it cannot be run or its status is not 0.
  absl::StatusOr<std::string> Shell(
      const std::string& script,
      absl::Duration timeout = absl::Minutes(1)) const;
  // A file's bytes. NOT_FOUND if there is none.
  absl::StatusOr<std::string> Fetch(const std::string& path) const;

  absl::StatusOr<Identity> ReadIdentity() const;
  absl::StatusOr<device::Conditions> ReadConditions() const;

  // Shows the command's output on standard error. A crash or a time-out is a
  // result. Losing the target is an error, and so is a command that is not
  // there; a signal to this program gives CANCELLED.
  absl::StatusOr<LaunchResult> Start(const Launch& launch) const;

 private:
  std::vector<std::string> ThroughPrefix(const std::string& script) const;
  absl::StatusOr<device::Readings> ReadSysfs(
      const std::vector<std::string>& patterns) const;
  std::string Name() const;

  std::string via_;
  std::string sysfs_;
  // Sets our lines apart from a login banner's or the command's.
  std::string mark_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_TARGET_H_
