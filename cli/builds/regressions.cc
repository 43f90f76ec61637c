#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/admin/connection.h"
#include "cli/builds/commands.h"
#include "cli/common/cells.h"
#include "fleetprof/v1/regressions.pb.h"

namespace fleetprof {
namespace {

template <typename Records>
Table RegressionTable(const Records& records) {
  Table table({"id", "state", "branch", "model", "method", "backend",
               "device_type", "metric", "change", "build", "last_good_build",
               "operator", "note"});
  for (const v1::Regression& record : records) {
    table.AddRow(
        {Cell::Integer(record.id()),
         absl::AsciiStrToLower(absl::StripPrefix(
             v1::Regression::State_Name(record.state()), "STATE_")),
         record.branch(), record.model(), record.method(), record.backend(),
         record.device_type(), record.metric(),
         record.size().has_change() ? ChangeCell(record.size().change())
                                    : Cell(),
         record.build(), record.last_good_build(), record.operator_name(),
         !record.fixed_build().empty() ? "fixed in " + record.fixed_build()
         : !record.reason().empty()    ? record.reason()
         : record.size().has_change() && !record.size().has_budget()
             ? ""
             : record.finding()});
  }
  return table;
}

void AddAccept(Command& parent, ClientFlags& client) {
  Command& command = parent.AddCommand(
      "accept", "Close a regression, and hold its case to the new level",
      "fleetprof regressions accept 7 --reason 'A larger input'");
  auto& id = command.Own<int64_t>();
  auto& reason = command.Own<std::string>();
  command.Add("ID", &id, "The regression").Required().InRange(1, 4e9);
  command.Add("--reason", &reason, "Why").Shown("TEXT").Required();
  auto& connection = AdminConnection::AddTo(command, client);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    v1::AcceptRegressionRequest request;
    request.set_id(id);
    request.set_reason(ToValidUtf8(reason));
    ASSIGN_OR_RETURN(const auto record, connection.Call<v1::Regression>(
                                            "AcceptRegression", request));
    RETURN_IF_ERROR(client.Print(
        record, [&] { return RegressionTable(std::vector{record}); }));
    return Exit::kSuccess;
  });
}

}  // namespace

void AddRegressionsCommands(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "regressions", "List the regressions that are open; exit 1 if any is",
      "fleetprof regressions --all\n"
      "fleetprof regressions accept 7 --reason 'A larger input'");
  auto& all = command.Own<bool>();
  command.Add("--all", &all, "Those that are closed, too");
  client.AddTo(command);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    v1::ListRegressionsRequest request;
    request.set_all(all);
    ASSIGN_OR_RETURN(const auto answer,
                     client.Connect()->Call<v1::ListRegressionsResponse>(
                         "Query/ListRegressions", request));
    const Table table = RegressionTable(answer.regressions());
    RETURN_IF_ERROR(client.Print(
        answer, [&] { return table; },
        [&] {
          return table.empty() ? "No regression is open.\n" : table.ToText();
        }));
    return std::ranges::count(answer.regressions(), v1::Regression::STATE_OPEN,
                              &v1::Regression::state) > 0
               ? Exit::kFinding
               : Exit::kSuccess;
  });
  AddAccept(command, client);
}

}  // namespace fleetprof
