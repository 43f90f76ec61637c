#ifndef FLEETPROF_AGENT_FARM_DEVICE_FLAGS_H_
#define FLEETPROF_AGENT_FARM_DEVICE_FLAGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/farm/pool.h"
#include "base/flags/command.h"
#include "proto/values.h"

namespace fleetprof {

// The flags that say where to launch and what to wait for.
class DeviceFlags {
 public:
  void AddTo(Command& command);

  bool remote() const { return !via_.empty() || pooled(); }
  bool pooled() const { return !devices_.empty(); }

  // The values of --send.
  std::vector<std::string>& files_to_send() { return send_; }

  // `labels` may give the device's name and type, and the build that a lease is
  // said to be for.
  absl::StatusOr<DevicePool> Open(const Labels& labels,
                                  const std::string& sysfs) const;

 private:
  absl::StatusOr<DeviceOptions> ParseOptions() const;

  std::string via_;
  std::string devices_;
  std::vector<std::string> send_;
  bool no_lease_ = false;
  std::string lease_dir_;
  std::string lease_term_;
  std::string lease_timeout_;
  bool allow_unfit_ = false;
  std::string fit_timeout_;
  std::string reconnect_timeout_;
  double cool_to_ = 0;
  std::string cool_timeout_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_DEVICE_FLAGS_H_
