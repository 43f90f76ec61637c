#include "cli/experiment/command.h"

#include <string>
#include <utility>
#include <vector>

#include "analysis/judge/wording.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/compare/print.h"
#include "cli/experiment/conduct.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

absl::StatusOr<Exit> PrintPairNoise(const v1::MeasureNoiseResponse& answer,
                                    const ClientFlags& client) {
  Table table({"case", "metric", "value", "pairs", "noise in a pair",
               "margin that they support",
               "pairs for " + FormatMargin(answer.margin())});
  Exit exit = Exit::kNoAnswer;
  for (const v1::CellNoise& cell : answer.cells()) {
    std::vector<Cell> row = {NameOfCase(KeyOf(cell)), cell.metric(),
                             ValueCell(cell.latency(), cell.unit()),
                             Cell::Integer(cell.launch_count())};
    if (cell.has_pair_noise()) {
      exit = Exit::kSuccess;
      row.insert(row.end(), {Cell::Percent(cell.pair_noise()),
                             Cell::Percent(cell.supported_margin()),
                             Cell::Integer(cell.launches_for_margin())});
    }
    row.resize(7);
    table.AddRow(std::move(row));
  }
  RETURN_IF_ERROR(client.Print(answer, [&] { return table; }));
  return exit;
}

absl::StatusOr<Exit> RunCommand(const ExperimentFlags& flags,
                                const ClientFlags& client) {
  if (flags.noise)
    RETURN_IF_ERROR(CheckNoiseFlags(flags.deterministic, client));
  ASSIGN_OR_RETURN(const ExperimentResult result, Conduct(flags, client));
  for (const std::string& error : result.errors) PrintError(error);
  if (result.base_cannot_run) return Exit::kError;
  Exit exit = ExitOf(result.answer.verdict());
  if (flags.noise) {
    ASSIGN_OR_RETURN(exit, PrintPairNoise(result.noise, client));
  } else {
    RETURN_IF_ERROR(PrintComparison(result.answer, flags.all, client));
  }
  return result.errors.empty() || exit == Exit::kFinding ? exit : Exit::kError;
}

}  // namespace

void AddExperimentCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "experiment", "Launch two builds in pairs until the verdict is sure",
      "fleetprof experiment --base './old --etdump_path a.etdp' \\\n"
      "  --head './new --etdump_path a.etdp' --collect a.etdp\n"
      "fleetprof experiment --base ./old --head ./new --take-turns \\\n"
      "  --via 'adb shell'\n"
      "fleetprof experiment --noise --base ./old");
  auto& flags = command.Own<ExperimentFlags>();
  const auto add = [&](const std::string& name, auto* value, const char* shown,
                       const std::string& help) {
    return command.Add(name, value, help).Shown(shown);
  };
  for (ContenderFlags& side : flags.sides) {
    const std::string flag = "--" + side.name;
    add(flag, &side.command, "COMMAND",
        "The " + side.name + "'s shell command");
    add(flag + "-build", &side.build, "NAME", "Its build");
    add(flag + "-collect", &side.collect, "PATH", "Its own --collect");
    add(flag + "-attach", &side.attach, "FILE", "Its own --attach");
  }
  add("--base-branch", &flags.base_branch, "NAME",
      "The base's branch; --branch and --build-time are the head's");
  command.Add("--noise", &flags.noise,
              "Run the base against itself, and say what margin that supports");
  command.Add("--all", &flags.all,
              "List every case and operator, not only those that moved");
  flags.AddTo(command, client, {"markdown", "junit"});
  command.OnRun([&] { return RunCommand(flags, client); });
}

}  // namespace fleetprof
