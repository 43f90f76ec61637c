#include <algorithm>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/quantities.h"
#include "base/status.h"
#include "cli/common/cells.h"
#include "cli/common/selection_flags.h"
#include "cli/fleet/commands.h"
#include "cli/fleet/shared.h"
#include "fleetprof/v1/devices.pb.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr int kShownLaunches = 20;

Cell CelsiusCell(double celsius) {
  return Cell::Number(celsius, absl::StrFormat("%.0f °C", celsius));
}

Cell HertzCell(double hz) {
  return Cell::Number(hz, hz >= 1e9 ? absl::StrFormat("%.2f GHz", hz / 1e9)
                                    : absl::StrFormat("%.0f MHz", hz / 1e6));
}

std::string SpeedWord(v1::DeviceStatus::Speed speed) {
  switch (speed) {
    case v1::DeviceStatus::SPEED_NORMAL:
      return "normal";
    case v1::DeviceStatus::SPEED_SLOW:
      return "slow";
    case v1::DeviceStatus::SPEED_RAN_HOT:
      return "ran hot";
    case v1::DeviceStatus::SPEED_LOW_CLOCK:
      return "low clock";
    case v1::DeviceStatus::SPEED_SLOW_CONDITIONS_UNKNOWN:
      return "slow, conditions unknown";
    default:
      return "";
  }
}

std::string LaunchesText(const v1::ListDevicesResponse& answer) {
  Table table({"Launch", "Model", "Method", "Build", "Median", "Peers", "Temp",
               "Clock", "Run"});
  for (int i = std::max(0, answer.launches_size() - kShownLaunches);
       i < answer.launches_size(); ++i) {
    const v1::DeviceLaunch& launch = answer.launches(i);
    table.AddRow({TimeText(launch.time()), launch.model(), launch.method(),
                  launch.build(), ValueCell(launch.latency(), launch.unit()),
                  OrDash(launch.has_peer_latency(),
                         ValueCell(launch.peer_latency(), launch.unit())),
                  OrDash(launch.has_temperature_celsius(),
                         CelsiusCell(launch.temperature_celsius())),
                  OrDash(launch.has_cpu_hz(), HertzCell(launch.cpu_hz())),
                  ShortId(launch.run_id())});
  }
  return table.empty() ? "" : "\n" + table.ToText();
}

std::string DevicesText(const v1::ListDevicesResponse& answer) {
  Table table({"Device", "Type", "Last seen", "Spool", "Runs", "Failed",
               "Noise", "vs peers", "Temp", "Clock", "Problems"});
  for (const v1::DeviceStatus& device : answer.devices()) {
    table.AddRow(
        {device.device(), device.device_type(), TimeText(device.last_seen()),
         OrDash(device.has_spool_runs(), Cell::Integer(device.spool_runs())),
         device.run_count() > 0 ? Cell::Integer(device.run_count())
                                : Cell("none"),
         OrDash(device.has_failure_rate(),
                Cell::Percent(device.failure_rate())),
         OrDash(device.has_noise(), Cell::Percent(device.noise())),
         OrDash(device.has_slowdown(), ChangeCell(device.slowdown())),
         OrDash(device.has_temperature_celsius(),
                CelsiusCell(device.temperature_celsius())),
         OrDash(device.has_cpu_hz(), HertzCell(device.cpu_hz())),
         device.retired() ? "retired"
                          : absl::StrJoin(device.problems(), "; ")});
  }
  return table.empty() ? "" : table.ToText() + LaunchesText(answer);
}

Table DevicesTable(const v1::ListDevicesResponse& answer) {
  Table table({"device",
               "device_type",
               "last_seen",
               "silent",
               "spool_runs",
               "spool_bytes",
               "dropped_runs",
               "set_aside_runs",
               "runs",
               "failed_runs",
               "failure_rate",
               "noise",
               "speed",
               "slowdown",
               "slowdown_low",
               "slowdown_high",
               "temperature_celsius",
               "peer_temperature_celsius",
               "cpu_hz",
               "peer_cpu_hz",
               "problems"});
  for (const v1::DeviceStatus& device : answer.devices()) {
    const bool heard = device.has_spool_runs();
    table.AddRow({device.device(),
                  device.device_type(),
                  TimeText(device.last_seen()),
                  device.silent() ? "true" : "false",
                  ExactIf(heard, device.spool_runs()),
                  ExactIf(heard, device.spool_bytes()),
                  ExactIf(heard, device.dropped_runs()),
                  ExactIf(heard, device.set_aside_runs()),
                  ExactCell(device.run_count()),
                  ExactCell(device.failed_run_count()),
                  ExactIf(device.has_failure_rate(), device.failure_rate()),
                  ExactIf(device.has_noise(), device.noise()),
                  SpeedWord(device.speed()),
                  ExactIf(device.has_slowdown(), device.slowdown()),
                  ExactIf(device.has_slowdown_low(), device.slowdown_low()),
                  ExactIf(device.has_slowdown_high(), device.slowdown_high()),
                  ExactIf(device.has_temperature_celsius(),
                          device.temperature_celsius()),
                  ExactIf(device.has_peer_temperature_celsius(),
                          device.peer_temperature_celsius()),
                  ExactIf(device.has_cpu_hz(), device.cpu_hz()),
                  ExactIf(device.has_peer_cpu_hz(), device.peer_cpu_hz()),
                  absl::StrJoin(device.problems(), "; ")});
  }
  return table;
}

struct DevicesFlags {
  std::string device;
  SelectionFlags selection;
  std::string margin = "10%";
  std::string silent_after = "1h";
};

absl::StatusOr<Exit> RunDevices(const DevicesFlags& flags,
                                const ClientFlags& client) {
  v1::ListDevicesRequest request;
  ASSIGN_OR_RETURN(*request.mutable_selection(), flags.selection.Parse());
  request.set_device(flags.device);
  ASSIGN_OR_RETURN(const double margin,
                   About("--margin", ParsePercent(flags.margin)));
  request.set_margin(margin);
  ASSIGN_OR_RETURN(const uint32_t silence,
                   ParseSeconds("--silent-after", flags.silent_after));
  request.set_silent_after_seconds(silence);
  ASSIGN_OR_RETURN(const auto answer,
                   client.Connect()->Call<v1::ListDevicesResponse>(
                       "Query/ListDevices", request));
  return Present(
      client, answer, answer.devices().empty(),
      [&] { return DevicesTable(answer); }, DevicesText);
}

}  // namespace

void AddDevicesCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "devices", "Show each device's health, and its speed against its peers",
      "fleetprof devices --since 7d\n"
      "fleetprof devices pixel-3");
  auto& flags = command.Own<DevicesFlags>();
  command.Add("DEVICE", &flags.device,
              "Show this device's launches, and only devices of its type");
  flags.selection.AddTo(command);
  command
      .Add("--margin", &flags.margin,
           "How much slower than its peers a device may be")
      .Shown("PERCENT");
  command
      .Add("--silent-after", &flags.silent_after,
           "How long a device may go unheard")
      .Shown("DURATION");
  client.AddTo(command);
  command.OnRun([&flags, &client] { return RunDevices(flags, client); });
}

}  // namespace fleetprof
