#ifndef FLEETPROF_CLI_DOCTOR_CHECKS_H_
#define FLEETPROF_CLI_DOCTOR_CHECKS_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/farm/pool.h"
#include "cli/common/policy_flags.h"
#include "cli/doctor/checkup.pb.h"
#include "proto/rpc/channel.h"

// The checks of `fleetprof doctor`. None of them stores anything.
namespace fleetprof::doctor {

inline constexpr absl::Duration kPatience = absl::Seconds(10);

// Adds the findings of one check to a checkup.
class Check {
 public:
  Check(std::string name, v1::Checkup& checkup)
      : name_(std::move(name)), checkup_(checkup) {}

  void Pass(absl::string_view detail) const;
  void Skip(absl::string_view why) const;
  void Warn(absl::string_view detail, absl::string_view remedy) const;
  void Fail(absl::string_view detail, absl::string_view remedy) const;

 private:
  void Add(v1::Finding::State state, absl::string_view detail,
           absl::string_view remedy) const;

  const std::string name_;
  v1::Checkup& checkup_;
};

// Checks each address, its TLS and the token. Gives a channel if it may read.
std::unique_ptr<Channel> CheckAccess(const ChannelOptions& options,
                                     v1::Checkup& checkup);

// In these `server` is null if none can be read.
void CheckPolicies(const PolicyFlags& flags, Channel* server,
                   v1::Checkup& checkup);
void CheckKnownDevices(Channel* server, v1::Checkup& checkup);

// Reaches each device as a launch would, and holds its lease for a moment.
void CheckPool(const absl::StatusOr<DevicePool>& pool, v1::Checkup& checkup);

}  // namespace fleetprof::doctor

#endif  // FLEETPROF_CLI_DOCTOR_CHECKS_H_
