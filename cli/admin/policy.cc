#include "cli/admin/policy.h"

#include <string>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/admin/connection.h"
#include "cli/common/cells.h"
#include "cli/common/policy_flags.h"

namespace fleetprof {
namespace {

Table PolicyTable(const v1::Policy& policy) {
  Table table({"set_time", "text"});
  if (policy.has_set_time()) {
    table.AddRow({TimeText(policy.set_time()), policy.text()});
  }
  return table;
}

// Fit both for a terminal and to be saved and set again.
std::string PolicyText(const v1::Policy& policy) {
  std::string text;
  if (policy.text().empty()) return text;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripSuffix(policy.text(), "\n"), '\n')) {
    const char* separator = "";
    for (const absl::string_view part :
         absl::StrSplit(absl::StripSuffix(line, "\r"), '\t')) {
      absl::StrAppend(&text, std::exchange(separator, "\t"), Printable(part));
    }
    text += '\n';
  }
  return text;
}

void AddSet(Command& parent, ClientFlags& client) {
  Command& command = parent.AddCommand(
      "set", "Make a file the policy of the overview, the alerts and compare",
      "fleetprof admin policy set fleetprof.toml");
  auto& path = command.Own<std::string>();
  command
      .Add("FILE", &path, "A policy in TOML; an empty one keeps the defaults")
      .Required();
  auto& connection = AdminConnection::AddTo(command, client);
  connection.AllowNewStore();
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    v1::SetPolicyRequest request;
    ASSIGN_OR_RETURN(*request.mutable_policy(), ReadPolicyFile(path));
    ASSIGN_OR_RETURN(const auto stored,
                     connection.Call<v1::Policy>("SetPolicy", request));
    RETURN_IF_ERROR(client.Print(
        stored, [&] { return PolicyTable(stored); },
        [&] { return Printable(path) + " is now the server's policy.\n"; }));
    return Exit::kSuccess;
  });
}

void AddShow(Command& parent, ClientFlags& client) {
  Command& command =
      parent.AddCommand("show", "Print the server's policy",
                        "fleetprof admin policy show >fleetprof.toml");
  auto& connection = AdminConnection::AddTo(command, client);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    ASSIGN_OR_RETURN(const auto stored,
                     connection.Call<v1::Policy>(
                         "GetPolicy", v1::GetPolicyRequest(), "Query"));
    RETURN_IF_ERROR(client.Print(
        stored, [&] { return PolicyTable(stored); },
        [&] { return PolicyText(stored); }));
    if (!stored.has_set_time()) {
      PrintNote("The server has no policy, so the defaults apply.");
    }
    return Exit::kSuccess;
  });
}

}  // namespace

void AddPolicyCommands(Command& admin, ClientFlags& client) {
  Command& policy =
      admin.AddCommand("policy", "Set and show what counts as worse",
                       "fleetprof admin policy set fleetprof.toml");
  AddSet(policy, client);
  AddShow(policy, client);
}

}  // namespace fleetprof
