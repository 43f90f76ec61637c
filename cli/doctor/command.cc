#include "cli/doctor/command.h"

#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "agent/farm/device_flags.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/doctor/checks.h"

namespace fleetprof {
namespace doctor {
namespace {

struct Flags {
  PolicyFlags policy;
  DeviceFlags devices;
  std::string sysfs;
};

std::string StateName(const v1::Finding& finding) {
  return absl::AsciiStrToLower(
      absl::StripPrefix(v1::Finding::State_Name(finding.state()), "STATE_"));
}

Table CheckupTable(const v1::Checkup& checkup) {
  Table table({"check", "state", "detail", "remedy"});
  for (const v1::Finding& one : checkup.findings()) {
    table.AddRow({one.check(), StateName(one), one.detail(), one.remedy()});
  }
  return table;
}

std::string CheckupText(const v1::Checkup& checkup) {
  std::string text;
  for (const v1::Finding& one : checkup.findings()) {
    absl::StrAppendFormat(&text, "%-8s %-8s %s\n", StateName(one), one.check(),
                          Printable(one.detail()));
    if (one.remedy().empty()) continue;
    absl::StrAppendFormat(&text, "%17s %s\n", "->", Printable(one.remedy()));
  }
  return text;
}

absl::StatusOr<Exit> Examine(const Flags& flags, const ClientFlags& client) {
  v1::Checkup checkup;
  const std::unique_ptr<Channel> server = CheckAccess(client.channel, checkup);
  CheckPolicies(flags.policy, server.get(), checkup);
  if (flags.devices.remote()) {
    CheckPool(flags.devices.Open({}, flags.sysfs), checkup);
  } else {
    CheckKnownDevices(server.get(), checkup);
  }
  RETURN_IF_ERROR(client.Print(
      checkup, [&] { return CheckupTable(checkup); },
      [&] { return CheckupText(checkup); }));
  return std::ranges::count(checkup.findings(), v1::Finding::STATE_FAILED,
                            &v1::Finding::state) > 0
             ? Exit::kFinding
             : Exit::kSuccess;
}

}  // namespace
}  // namespace doctor

void AddDoctorCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "doctor", "Check the server, TLS, token, policy and devices",
      "fleetprof doctor\n"
      "fleetprof doctor --policy fleetprof.toml --devices farm.toml");
  auto& flags = command.Own<doctor::Flags>();
  flags.policy.AddTo(command);
  flags.devices.AddTo(command);
  command.Add("--sysfs", &flags.sysfs, "Where devices have their /sys")
      .Shown("DIR")
      .FromEnvironment("FLEETPROF_SYSFS");
  client.AddTo(command);
  command.OnRun([&flags, &client] { return doctor::Examine(flags, client); });
}

}  // namespace fleetprof
