#include "agent/farm/device_flags.h"

#include <tuple>

#include "base/quantities.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {

void DeviceFlags::AddTo(Command& command) {
  const DeviceOptions usual;
  const auto add_time = [&](const char* name, std::string* value,
                            absl::Duration preset, const char* help) {
    *value = absl::FormatDuration(preset);
    return command.Add(name, value, help).Shown("DURATION");
  };
  command
      .Add("--via", &via_, "Reach the device through this, such as 'ssh HOST'")
      .Shown("PREFIX");
  command
      .Add("--devices", &devices_,
           "Launch on all the devices of this file, or with 'adb' on all that "
           "adb lists")
      .Shown("FILE");
  command.Add("--send", &send_, "Put a file or folder on each device first")
      .Shown("LOCAL:REMOTE");
  add_time("--lease-timeout", &lease_timeout_, usual.lease_timeout,
           "Give up a device that another job still has after this long");
  add_time("--lease-term", &lease_term_, usual.lease.term,
           "How long the lease outlives this job if it is killed")
      .FromEnvironment("FLEETPROF_LEASE_TERM");
  command
      .Add("--lease-dir", &lease_dir_,
           "Where the device keeps leases (default /data/local/tmp or /tmp)")
      .Shown("DIR")
      .FromEnvironment("FLEETPROF_LEASE_DIR");
  command.Add("--no-lease", &no_lease_,
              "Neither take a lease nor wait for one");
  add_time(
      "--fit-timeout", &fit_timeout_, usual.fit_timeout,
      "Pass over a device that throttles or is nearly empty for this long");
  command.Add("--allow-unfit", &allow_unfit_,
              "Launch on such a device at once");
  add_time("--reconnect-timeout", &reconnect_timeout_, usual.reconnect_timeout,
           "Give up a device that was lost after this long");
  command
      .Add("--cool-to", &cool_to_,
           "Before each launch, wait until the device is this cool")
      .Shown("CELSIUS")
      .InRange(1, 150);
  add_time("--cool-timeout", &cool_timeout_, usual.cool_timeout,
           "Launch anyway after waiting this long");
}

absl::StatusOr<DeviceOptions> DeviceFlags::ParseOptions() const {
  DeviceOptions options = {
      .lease = {.enabled = !no_lease_, .folder = lease_dir_},
      .allow_unfit = allow_unfit_,
      .one_of_many = pooled()};
  for (const auto& [name, text, value] :
       {std::tuple("--lease-timeout", &lease_timeout_, &options.lease_timeout),
        {"--lease-term", &lease_term_, &options.lease.term},
        {"--fit-timeout", &fit_timeout_, &options.fit_timeout},
        {"--reconnect-timeout", &reconnect_timeout_,
         &options.reconnect_timeout},
        {"--cool-timeout", &cool_timeout_, &options.cool_timeout}}) {
    ASSIGN_OR_RETURN(*value, About(name, ParseDuration(*text)));
  }
  if (options.lease.term < absl::Seconds(4) ||
      options.lease.term > absl::Hours(1)) {
    return Invalid("--lease-term: it must be from 4s to 1h");
  }
  if (cool_to_ != 0) options.cool_to_celsius = cool_to_;
  ASSIGN_OR_RETURN(options.send, About("--send", ListFilesToSend(send_)));
  return options;
}

absl::StatusOr<DevicePool> DeviceFlags::Open(const Labels& labels,
                                             const std::string& sysfs) const {
  ASSIGN_OR_RETURN(DeviceOptions options, ParseOptions());
  options.sysfs = sysfs;
  const std::string& build = Label(labels, "build");
  if (!build.empty()) options.lease.purpose = "build " + build;

  DeviceList list = {
      .entries = {{.via = via_, .name = Label(labels, "device")}}};
  if (pooled()) {
    if (!via_.empty() || !list.entries[0].name.empty()) {
      return Invalid("--via and --device are for one device, not --devices");
    }
    ASSIGN_OR_RETURN(list, ListDevices(devices_));
  }
  for (DeviceEntry& entry : list.entries) {
    if (entry.type.empty()) entry.type = Label(labels, "device_type");
  }
  return OpenPool(list, options);
}

}  // namespace fleetprof
