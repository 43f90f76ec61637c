#include <algorithm>
#include <string>
#include <vector>

#include "analysis/judge/wording.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/builds/commands.h"
#include "cli/common/cells.h"
#include "cli/git/repository.h"

namespace fleetprof {
namespace {

constexpr int kFirstBatch = 16;
constexpr int kLargestBatch = 10'000;

struct RecordFlags {
  std::string repo = ".";
  std::string revision = "HEAD";
  std::string build;
  std::string branch;
};

absl::StatusOr<Exit> Record(const RecordFlags& flags,
                            const ClientFlags& client) {
  const Repository repository(flags.repo);
  v1::RecordBuildRequest request;
  ASSIGN_OR_RETURN(*request.mutable_commit(),
                   repository.Resolve(flags.revision));
  request.set_build(flags.build);
  request.set_branch(flags.branch.empty() ? repository.BranchOf(flags.revision)
                                          : flags.branch);
  const auto channel = client.Connect();
  v1::RecordBuildResponse recorded;
  std::vector<std::string> wanted = {request.commit()};
  for (int most = kFirstBatch; !wanted.empty();
       most = std::min(most * kFirstBatch, kLargestBatch)) {
    ASSIGN_OR_RETURN(const auto commits, repository.History(wanted, most));
    if (commits.empty()) break;
    request.mutable_commits()->Assign(commits.begin(), commits.end());
    ASSIGN_OR_RETURN(recorded, channel->Call<v1::RecordBuildResponse>(
                                   "Ingest/RecordBuild", request));
    wanted.assign(recorded.missing().begin(), recorded.missing().end());
  }
  RETURN_IF_ERROR(client.Print(recorded, [&] {
    Table table({"build", "branch", "commit"});
    table.AddRow({recorded.build(), recorded.branch(), recorded.commit()});
    return table;
  }));
  if (recorded.branch().empty()) {
    PrintWarning(flags.revision + " is on no branch; --branch gives it one");
  }
  if (!wanted.empty()) {
    PrintWarning(
        "the clone is shallow, and the server lacks older commits. If no "
        "baseline is found, run `git fetch --unshallow` and record again");
  }
  return Exit::kSuccess;
}

Table BuildTable(const v1::ListBuildsResponse& answer, bool for_a_person) {
  Table table(
      {"build", "branch", "time", "verdict", "against", "commit", "subject"});
  for (const v1::BuildStatus& build : answer.builds()) {
    const auto shown = [for_a_person](const std::string& name) {
      return for_a_person ? ShortId(name) : name;
    };
    table.AddRow({shown(build.build()), build.branch(), TimeText(build.time()),
                  VerdictName(build.verdict()), shown(build.base_build()),
                  shown(build.commit()), build.subject()});
  }
  return table;
}

}  // namespace

void AddBuildsCommands(Command& program, ClientFlags& client) {
  Command& list = program.AddCommand(
      "builds", "List builds with their verdicts, or record one's commit",
      "fleetprof builds --branch main\nfleetprof builds record");
  auto& request = list.Own<v1::ListBuildsRequest>();
  auto& limit = list.Own<int64_t>(20);
  list.Add("--branch", request.mutable_branch(), "Only this branch's")
      .Shown("NAME");
  list.Add("--limit", &limit, "How many").Shown("N").InRange(1, 200);
  client.AddTo(list);
  list.OnRun([&]() -> absl::StatusOr<Exit> {
    request.set_limit(limit);
    ASSIGN_OR_RETURN(const auto answer,
                     client.Connect()->Call<v1::ListBuildsResponse>(
                         "Query/ListBuilds", request));
    RETURN_IF_ERROR(client.Print(
        answer, [&] { return BuildTable(answer, false); },
        [&] { return BuildTable(answer, true).ToText(); }));
    return answer.builds().empty() ? Exit::kNoAnswer : Exit::kSuccess;
  });

  Command& record = list.AddCommand(
      "record",
      "Send a build's commit, and the ancestors that the server lacks",
      "fleetprof builds record --branch main");
  auto& flags = record.Own<RecordFlags>();
  record.Add("--repo", &flags.repo, "The checkout").Shown("DIR");
  record.Add("--rev", &flags.revision, "The commit").Shown("REV");
  record
      .Add("--build", &flags.build,
           "The runs' build label. Default: the commit's hash")
      .Shown("NAME");
  record
      .Add("--branch", &flags.branch,
           "Their branch label. Default: the branch that --rev names")
      .Shown("NAME");
  client.AddTo(record);
  record.OnRun([&] { return Record(flags, client); });
}

}  // namespace fleetprof
