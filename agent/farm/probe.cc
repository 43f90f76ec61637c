#include "agent/farm/probe.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/device/text.h"
#include "agent/farm/dumpsys.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

// Where Android offers its battery saver, which lowers the clocks.
constexpr double kLowBatteryPercent = 15;

// The kind of a cooling device that is slowing a processor, or "". A fan is a
// cooling device too, and slows nothing.
std::string ActiveThrottle(const device::Readings& readings) {
  for (const auto& [path, text] : readings) {
    if (!path.ends_with("/cur_state") ||
        device::ToInteger(text).value_or(0) <= 0) {
      continue;
    }
    const std::string type = device::Beside(readings, path, "type");
    for (const char* part : {"cpufreq", "devfreq", "processor", "powerclamp"}) {
      if (absl::StrContains(absl::AsciiStrToLower(type), part)) return type;
    }
  }
  return "";
}

}  // namespace

std::string SysfsScript(const Target& target,
                        const std::vector<std::string>& patterns,
                        const std::string& prefix) {
  // `read` is built in, so this starts no process for each file.
  return absl::StrCat("(cd ", ShellQuoted(target.sysfs()), " && for f in ",
                      absl::StrJoin(patterns, " "),
                      R"(; do v=; read -r v <"$f"; [ -z "$v" ] || echo ")",
                      prefix, R"($f=$v"; done; :) 2>/dev/null)");
}

device::Readings ParseSysfs(absl::string_view lines) {
  device::Readings readings;
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    const std::pair<std::string, std::string> reading =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    if (!reading.second.empty()) readings[reading.first] = reading.second;
  }
  return readings;
}

absl::StatusOr<Identity> ReadIdentity(const Target& target) {
  if (!target.remote()) {
    return Identity{.host_name = device::HostName(),
                    .model = device::HostModel(target.sysfs())};
  }
  ASSIGN_OR_RETURN(
      const auto parts,
      target.Run({"getprop ro.serialno 2>/dev/null; :", "uname -n; :",
                  "getprop ro.product.model 2>/dev/null; :",
                  SysfsScript(target, device::ModelFiles()),
                  "uname -m; :", target.AsApp("env time -v sh -c : 2>&1; :")},
                 {.interruptible = true}));
  const auto line = [&](size_t index) {
    return ToValidUtf8(absl::StripAsciiWhitespace(parts[index]));
  };
  Identity identity = {.serial = line(0),
                       .host_name = line(1),
                       .model = line(2),
                       .has_time = absl::StrContains(parts[5], "Max")};
  if (identity.model.empty()) {
    identity.model = device::ToModel(ParseSysfs(parts[3]));
  }
  if (identity.model.empty()) identity.model = line(4);
  return identity;
}

std::vector<std::string> StateScripts(const Target& target) {
  std::vector<std::string> files = device::ConditionFiles();
  files.insert(files.end(), {"class/thermal/cooling_device*/cur_state",
                             "class/thermal/cooling_device*/type"});
  return {SysfsScript(target, files),
          "command -v dumpsys >/dev/null && { dumpsys thermalservice; "
          "dumpsys battery; } 2>/dev/null </dev/null; :"};
}

DeviceState ParseState(absl::Span<const std::string> outputs) {
  const device::Readings readings = ParseSysfs(outputs[0]);
  DeviceState state = {.conditions = device::ToConditions(readings)};
  device::Conditions& conditions = state.conditions;
  // Android knows which of a phone's zones are temperatures.
  const ThermalService thermal = ParseThermalService(outputs[1]);
  if (thermal.temperature_celsius) {
    conditions.temperature_celsius = thermal.temperature_celsius;
  }
  if (!conditions.battery_percent) ParseBatteryService(outputs[1], &conditions);

  const std::string throttle = thermal.status ? "" : ActiveThrottle(readings);
  if (thermal.status.value_or(0) > 0) {
    state.unfit = absl::StrCat("it is throttling (thermal status ",
                               thermal.status.value_or(0), ")");
  } else if (!throttle.empty()) {
    state.unfit = absl::StrCat("it is throttling (", throttle, ")");
  } else if (conditions.battery_percent.value_or(100) < kLowBatteryPercent) {
    state.unfit = absl::StrFormat("its battery is at %.0f%%",
                                  conditions.battery_percent.value_or(0));
  }
  return state;
}

}  // namespace fleetprof
