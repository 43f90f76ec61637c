#include "cli/admin/commands.h"

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/admin/connection.h"
#include "cli/admin/copy.h"
#include "cli/admin/device.h"
#include "cli/admin/policy.h"
#include "cli/admin/token.h"
#include "cli/common/cells.h"
#include "cli/common/run_table.h"
#include "cli/common/selection_flags.h"
#include "fleetprof/v1/admin.pb.h"
#include "storage/sqlite/restore.h"

namespace fleetprof {
namespace {

std::string DescribeDeletion(const v1::DeleteRunsResponse& deleted) {
  const std::string runs = Counted(deleted.run_count(), "run");
  if (!deleted.dry_run()) return absl::StrCat("Deleted ", runs, ".\n");
  if (deleted.runs().empty()) return "No run matches.\n";
  return absl::StrCat("Without --dry-run this deletes ", runs,
                      ". The oldest:\n", RunTable(deleted.runs()).ToText());
}

void AddDelete(Command& parent, ClientFlags& client) {
  Command& command = parent.AddCommand(
      "delete", "Delete runs, and what only they use",
      "fleetprof admin delete --where device=broken-3 --dry-run");
  auto& selection = command.Own<SelectionFlags>();
  auto& dry_run = command.Own<bool>();
  selection.AddTo(command);
  command.Add("--dry-run", &dry_run, "Only say what would be deleted");
  auto& connection = AdminConnection::AddTo(command, client);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    v1::DeleteRunsRequest request;
    ASSIGN_OR_RETURN(*request.mutable_selection(),
                     selection.ParseForDeleting());
    request.set_dry_run(dry_run);
    ASSIGN_OR_RETURN(
        const auto deleted,
        connection.Call<v1::DeleteRunsResponse>("DeleteRuns", request));
    RETURN_IF_ERROR(client.Print(
        deleted,
        [&] { return OneValue("runs", Cell::Integer(deleted.run_count())); },
        [&] { return DescribeDeletion(deleted); }));
    return Exit::kSuccess;
  });
}

void AddBackup(Command& parent, ClientFlags& client) {
  Command& command = parent.AddCommand(
      "backup", "Copy the store while the server goes on working",
      "fleetprof admin backup /backups/monday --data /var/lib/fleetprof");
  auto& folder = command.Own<std::string>();
  command.Add("DIR", &folder, "A new or empty folder on the server's machine")
      .Required();
  auto& connection = AdminConnection::AddTo(command, client);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    std::error_code left_to_the_server;
    v1::BackUpRequest request;
    request.set_folder(std::filesystem::absolute(folder, left_to_the_server));
    ASSIGN_OR_RETURN(const auto copied,
                     connection.Call<v1::BackUpResponse>("BackUp", request));
    RETURN_IF_ERROR(client.Print(
        copied,
        [&] { return OneValue("runs", Cell::Integer(copied.run_count())); },
        [&] {
          return absl::StrCat("Copied ", Counted(copied.run_count(), "run"),
                              " to ", Printable(request.folder()), ".\n");
        }));
    return Exit::kSuccess;
  });
}

void AddRestore(Command& parent) {
  Command& command = parent.AddCommand(
      "restore", "Make a data folder from a backup",
      "fleetprof admin restore /backups/monday --data /var/lib/fleetprof");
  auto& backup = command.Own<std::string>();
  auto& data = command.Own<ServerOptions>().data;
  command.Add("BACKUP", &backup, "A folder that `admin backup` wrote")
      .Required();
  command.Add("--data", &data, "The data folder to make; new or empty")
      .Shown("DIR")
      .FromEnvironment("FLEETPROF_DATA");
  auto& keep_tokens = command.Own<bool>();
  command.Add("--keep-tokens", &keep_tokens,
              "Leave its tokens valid, even those that were revoked since");
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    std::vector<std::string> revoked;
    RETURN_IF_ERROR(
        sqlite::Restore(backup, data, keep_tokens ? nullptr : &revoked));
    if (!revoked.empty()) {
      PrintWarning(absl::StrCat(
          "revoked ", Counted(revoked.size(), "token"),
          ", since a backup cannot know which were revoked after it was made. "
          "Create new ones; or restore with --keep-tokens, and revoke those "
          "again before you start the server"));
    }
    PrintNote(
        absl::StrCat("Restored. Start it with: fleetprof serve --data ", data));
    return Exit::kSuccess;
  });
}

std::string DescribeCheck(const v1::CheckStoreResponse& checked) {
  std::string text;
  for (const std::string& problem : checked.problems()) {
    absl::StrAppend(&text, Printable(problem), "\n");
  }
  return absl::StrCat(text, "Checked ", Counted(checked.run_count(), "run"),
                      " and ", Counted(checked.artifact_count(), "artifact"),
                      ": ", Counted(checked.problem_count(), "problem"), ".\n");
}

void AddCheck(Command& parent, ClientFlags& client) {
  Command& command = parent.AddCommand(
      "check",
      "Rebuild every original against its checksum; exit 1 on a problem",
      "fleetprof admin check --data /var/lib/fleetprof");
  auto& connection = AdminConnection::AddTo(command, client);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    ASSIGN_OR_RETURN(const auto checked,
                     connection.Call<v1::CheckStoreResponse>(
                         "CheckStore", v1::CheckStoreRequest()));
    const auto table = [&] {
      Table problems({"problem"});
      for (const std::string& one : checked.problems()) problems.AddRow({one});
      return problems;
    };
    RETURN_IF_ERROR(
        client.Print(checked, table, [&] { return DescribeCheck(checked); }));
    return checked.problem_count() == 0 ? Exit::kSuccess : Exit::kFinding;
  });
}

void AddRebuild(Command& parent, ClientFlags& client) {
  Command& command = parent.AddCommand(
      "rebuild", "Make the summaries again from the stored runs",
      "fleetprof admin rebuild --data /var/lib/fleetprof");
  auto& connection = AdminConnection::AddTo(command, client);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    ASSIGN_OR_RETURN(const auto rebuilt,
                     connection.Call<v1::RebuildSummariesResponse>(
                         "RebuildSummaries", v1::RebuildSummariesRequest()));
    const auto table = [&] {
      return OneValue("runs", Cell::Integer(rebuilt.run_count()));
    };
    RETURN_IF_ERROR(client.Print(rebuilt, table, [&] {
      return "Counted " + Counted(rebuilt.run_count(), "run") + ".\n";
    }));
    return Exit::kSuccess;
  });
}

}  // namespace

void AddAdminCommands(Command& program, ClientFlags& client) {
  Command& admin = program.AddCommand(
      "admin",
      "Tokens, the policy, devices, deletion, backups, checks and copies",
      "fleetprof admin check --data /var/lib/fleetprof");
  AddTokenCommands(admin, client);
  AddPolicyCommands(admin, client);
  AddDeviceCommands(admin, client);
  AddDelete(admin, client);
  AddBackup(admin, client);
  AddRestore(admin);
  AddCheck(admin, client);
  AddRebuild(admin, client);
  AddCopyCommand(admin, client);
}

}  // namespace fleetprof
