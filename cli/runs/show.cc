#include <cstdint>
#include <string>

#include "analysis/report/report.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/common/target.h"
#include "cli/runs/commands.h"
#include "cli/runs/report_text.h"
#include "schema/source/label_flags.h"

namespace fleetprof {
namespace {

struct ShowFlags {
  std::string target;
  int64_t top = 15;
  LabelFlags reading;
};

absl::StatusOr<v1::RunReport> Report(const ShowFlags& flags,
                                     const ClientFlags& client) {
  ASSIGN_OR_RETURN(const RunDescription description, flags.reading.Parse());
  if (!IsLocal(flags.target) && !SaysHowToRead(description)) {
    v1::GetRunRequest request;
    request.set_id(flags.target);
    return client.Connect()->Call<v1::RunReport>("Query/GetRun", request);
  }
  ASSIGN_OR_RETURN(const LoadedRun loaded,
                   LoadTarget(flags.target, description, client));
  return BuildReport(loaded);
}

absl::StatusOr<Exit> Show(const ShowFlags& flags, const ClientFlags& client) {
  ASSIGN_OR_RETURN(const v1::RunReport report, Report(flags, client));
  RETURN_IF_ERROR(client.Print(
      report, [&] { return EventTable(report); },
      [&] { return DescribeReport(report, flags.top); }));
  for (const std::string& warning : report.warnings()) PrintWarning(warning);
  return Exit::kSuccess;
}

}  // namespace

void AddShowCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "show", "Show one run's latency, operators and allocations",
      "fleetprof show model.etdp --attach model.etrecord\nfleetprof show 3f2a");
  auto& flags = command.Own<ShowFlags>();
  command.Add("TARGET", &flags.target, "A run id, or a local file or folder")
      .Required();
  command.Add("--top", &flags.top, "How many operators to list; 0 lists all")
      .Shown("N")
      .InRange(0, 1e9);
  flags.reading.AddReadingFlagsTo(command);
  client.AddTo(command);
  command.OnRun([&] { return Show(flags, client); });
}

}  // namespace fleetprof
