#ifndef FLEETPROF_AGENT_FARM_LEASE_H_
#define FLEETPROF_AGENT_FARM_LEASE_H_

#include <atomic>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"
#include "agent/farm/probe.h"
#include "agent/farm/target.h"

namespace fleetprof {

struct LeaseOptions {
  bool enabled = true;
  std::string folder;  // On the device. Default: /data/local/tmp, or else /tmp.
  // How long a lease outlives its holder, and so how long a holder may stall.
  absl::Duration term = absl::Seconds(30);
  std::string purpose;  // For those who wait, such as "build 41".
};

// The sole use of a device. It is a file there with the time of its last
// renewal, by the device's own uptime. A job writes its file and then looks for
// another's, so of two that come at once at least one sees the other and
// withdraws. A lease that has expired cannot be renewed.
class Lease {
 public:
  // `target` must outlive it. `name` is what the user calls the device, if
  // anything: a machine that is no phone may serve boards of several names.
  Lease(const Target& target, const Identity& identity, const std::string& name,
        LeaseOptions options);
  // Stops renewing.
  ~Lease();

  // Takes it and keeps it renewed from a thread, or says who has it.
  absl::StatusOr<std::optional<std::string>> TryAcquire();
  // False once it is known to be lost.
  bool held() const { return held_; }
  void Abandon() { held_ = false; }

  // For Target::Run, which then gives ABORTED if the lease was lost.
  std::string RenewScript() const;
  std::string ReleaseScript() const;

  // For a script that keeps the lease alive by itself, so that no connection is
  // made during a measurement: it calls the function `renew` every `interval`.
  std::string Functions() const;
  absl::Duration interval() const;
  absl::Duration term() const { return options_.term; }
  void SetRenewedByScript(bool renewed) { renewed_by_script_ = renewed; }

 private:
  void KeepRenewed();

  const Target& target_;
  const LeaseOptions options_;
  const std::string device_key_;
  const std::string board_key_;  // "-" for the whole machine.
  const std::string token_;
  std::atomic<bool> held_ = false;
  std::atomic<bool> renewed_by_script_ = false;
  // Saves the thread a round trip while the device is in use anyway.
  mutable std::atomic<bool> renewed_in_passing_ = false;
  absl::Notification stopping_;
  std::thread renewer_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_LEASE_H_
