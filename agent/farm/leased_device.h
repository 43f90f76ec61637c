#ifndef FLEETPROF_AGENT_FARM_LEASED_DEVICE_H_
#define FLEETPROF_AGENT_FARM_LEASED_DEVICE_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/farm/device_list.h"
#include "agent/farm/lease.h"
#include "agent/farm/probe.h"
#include "agent/farm/sender.h"
#include "agent/farm/target.h"
#include "proto/values.h"

namespace fleetprof {

struct DeviceOptions {
  std::string sysfs;
  LeaseOptions lease;
  std::vector<FileToSend> send;
  // How long to wait for another job, for throttling or a low battery to pass,
  // and for a device that was lost. The device is then given up.
  absl::Duration lease_timeout = absl::Minutes(30);
  absl::Duration fit_timeout = absl::Minutes(10);
  absl::Duration reconnect_timeout = absl::Minutes(5);
  bool allow_unfit = false;
  std::optional<double> cool_to_celsius;
  absl::Duration cool_timeout = absl::Minutes(10);  // It then launches anyway.
  bool one_of_many = false;  // So that what is printed needs its name.
};

// A device for one job's use, from its first launch until destruction. For one
// thread at a time.
class LeasedDevice {
 public:
  // Finds out what it is, and does not lease it yet.
  static absl::StatusOr<std::unique_ptr<LeasedDevice>> Open(
      const DeviceEntry& entry, DeviceOptions options);
  ~LeasedDevice();

  struct Readiness {
    device::Conditions conditions;
    std::vector<std::string> outputs;
  };
  // Waits until the device answers, is ours, has its files and is fit to
  // measure, and runs `scripts` there. If all that holds already, it is one
  // round trip. An error means that the device is of no more use.
  absl::StatusOr<Readiness> Prepare(const std::vector<std::string>& scripts);

  // Says that it no longer answers, so that Prepare waits for its return.
  void NoteLost();
  // Has a script run with the next round trip that prepares or tidies.
  void RunLater(std::string script);
  absl::Status Tidy();

  // Is called with true when a wait of unknown length begins, and with false
  // when the device is ready.
  void OnWaiting(std::function<void(bool)> call) {
    on_waiting_ = std::move(call);
  }

  const std::string& name() const { return labels_.at("device"); }
  // "NAME: " if it is one of many.
  std::string margin() const;
  const Labels& labels() const { return labels_; }  // Its name and its type.
  const Identity& identity() const { return identity_; }
  const Target& target() const { return target_; }
  Lease& lease() { return *lease_; }

 private:
  LeasedDevice(const DeviceEntry& entry, DeviceOptions options);

  class Wait;
  absl::Status Acquire();
  absl::StatusOr<Readiness> WaitUntilFit(
      const std::vector<std::string>& scripts);

  const DeviceOptions options_;
  const Target target_;
  Identity identity_;
  Labels labels_;
  std::optional<Lease> lease_;
  bool ever_leased_ = false;
  bool supplied_ = false;  // With the files, since the lease was last taken.
  bool lost_ = false;
  std::vector<std::string> later_;
  std::function<void(bool)> on_waiting_ = [](bool) {};
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_LEASED_DEVICE_H_
