#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "agent/farm/probe.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "fleetprof/v1/devices.pb.h"

namespace fleetprof::doctor {
namespace {

namespace api = fleetprof::v1;

constexpr absl::Duration kRecently = absl::Hours(7 * 24);
constexpr char kTryPrefix[] =
    "Its prefix must run a command with no prompt: try `PREFIX uname -n`. In a "
    "--devices file, each needs a `via` and a name that no other has.";

void CheckDevice(LeasedDevice& device, const Check& check) {
  const std::string name = device.name() + ": ";
  const auto holder = device.lease().TryAcquire();
  if (!holder.ok()) {
    // Its second line is advice.
    const absl::string_view why = holder.status().message();
    check.Fail(absl::StrCat(name, why.substr(0, why.find('\n'))),
               "Give a --lease-dir that it can write to.");
    return;
  }
  if (holder->has_value()) {
    check.Warn(absl::StrCat(name, "it is in use by ", holder->value_or("")),
               "Launches will wait for that job. If it has died, its lease "
               "ends by itself.");
    return;
  }
  const auto outputs = device.target().Run(StateScripts(device.target()));
  device.lease().Abandon();
  // A lease that stays behind expires.
  device.target().Run({device.lease().ReleaseScript()}).IgnoreError();
  if (!outputs.ok()) {
    check.Fail(absl::StrCat(name, outputs.status().message()), kTryPrefix);
  } else if (const std::string unfit = ParseState(*outputs).unfit;
             !unfit.empty()) {
    check.Warn(name + unfit,
               "Let it cool or charge. Launches wait for that, unless you give "
               "--allow-unfit.");
  } else {
    check.Pass(absl::StrCat(name, "this ",
                            Label(device.labels(), "device_type"),
                            " answers, and is free"));
  }
}

std::string RemedyFor(const api::DeviceStatus& device) {
  if (device.silent()) {
    return "Start its agent or, if it is out of use, `fleetprof admin device "
           "retire` it.";
  }
  if (device.dropped_runs() > 0 || device.set_aside_runs() > 0) {
    return "`fleetprof-agent status` there says why runs were not delivered.";
  }
  return "`fleetprof devices NAME` shows its launches beside its peers'.";
}

}  // namespace

void CheckPool(const absl::StatusOr<DevicePool>& pool, v1::Checkup& checkup) {
  const Check check("devices", checkup);
  if (!pool.ok()) {
    check.Fail(pool.status().message(), "Correct that flag or file.");
    return;
  }
  for (const std::string& problem : pool->problems) {
    check.Fail(problem, kTryPrefix);
  }
  if (pool->problems.empty() && pool->devices.empty()) {
    check.Fail("none is listed",
               "Connect one, or add a [[device]] to the file.");
  }
  for (const auto& device : pool->devices) CheckDevice(*device, check);
}

void CheckKnownDevices(Channel* server, v1::Checkup& checkup) {
  const Check check("devices", checkup);
  if (server == nullptr) {
    check.Skip(
        "the server cannot be read; --via or --devices tries them directly");
    return;
  }
  api::ListDevicesRequest request;
  *request.mutable_selection()->mutable_since() =
      ToTimestamp(absl::Now() - kRecently);
  const auto answer = server->Call<api::ListDevicesResponse>(
      "Query/ListDevices", request, absl::Minutes(1));
  if (!answer.ok()) {
    check.Fail(answer.status().message(),
               "Try again, and read the server's log.");
    return;
  }
  size_t well = 0;
  for (const api::DeviceStatus& device : answer->devices()) {
    if (device.problems().empty()) {
      ++well;
    } else {
      check.Warn(
          device.device() + ": " + absl::StrJoin(device.problems(), "; "),
          RemedyFor(device));
    }
  }
  if (well > 0) {
    check.Pass("the server knows of no problem with " +
               Counted(well, "device"));
  } else if (answer->devices().empty()) {
    check.Skip("none has reported; --via or --devices tries them directly");
  }
}

}  // namespace fleetprof::doctor
