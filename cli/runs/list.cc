#include <algorithm>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/common/run_table.h"
#include "cli/common/selection_flags.h"
#include "cli/runs/commands.h"
#include "fleetprof/v1/runs.pb.h"

namespace fleetprof {
namespace {

constexpr int64_t kPageSize = 1000;

absl::StatusOr<Exit> List(const SelectionFlags& selection, int64_t limit,
                          const ClientFlags& client) {
  v1::ListRunsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_selection(), selection.Parse());
  const auto channel = client.Connect();
  v1::ListRunsResponse all;
  do {
    request.set_page_size(
        limit == 0 ? kPageSize : std::min(kPageSize, limit - all.runs_size()));
    request.set_page_token(all.next_page_token());
    ASSIGN_OR_RETURN(const auto page, channel->Call<v1::ListRunsResponse>(
                                          "Query/ListRuns", request));
    all.MergeFrom(page);
    all.set_next_page_token(page.next_page_token());
  } while (!all.next_page_token().empty() &&
           (limit == 0 || all.runs_size() < limit));
  RETURN_IF_ERROR(client.Print(
      all, [&] { return RunTable(all.runs(), client.format == "csv"); }));
  for (const std::string& warning : all.warnings()) PrintWarning(warning);
  if (!all.next_page_token().empty()) {
    PrintNote(
        absl::StrCat("These are the newest ", limit, "; --limit 0 lists all."));
  }
  return Exit::kSuccess;
}

}  // namespace

void AddRunsCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "runs", "List stored runs, newest first",
      "fleetprof runs --where 'model=mv2,device_type=~\"pixel.*\"' --since 7d");
  auto& selection = command.Own<SelectionFlags>();
  auto& limit = command.Own<int64_t>(50);
  selection.AddTo(command);
  command.Add("--limit", &limit, "At most this many; 0 lists all")
      .Shown("N")
      .InRange(0, 1e9);
  client.AddTo(command);
  command.OnRun([&] { return List(selection, limit, client); });
}

}  // namespace fleetprof
