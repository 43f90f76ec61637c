#include "cli/experiment/command.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "agent/farm/device_flags.h"
#include "analysis/judge/wording.h"
#include "base/faults.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "cli/common/policy_flags.h"
#include "cli/compare/local_policy.h"
#include "cli/compare/print.h"
#include "cli/experiment/experiment.h"
#include "proto/values.h"
#include "schema/artifacts/load.h"
#include "schema/source/label_flags.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

constexpr int64_t kUsualMostPairs = 1000;
constexpr int64_t kUsualNoisePairs = 20;
constexpr size_t kIdDigits = 10;

struct SideFlags {
  std::string name;
  std::string command;
  std::string build;
  std::vector<std::string> collect;
  std::vector<std::string> attach;
};

struct ExperimentFlags {
  BothSides<SideFlags> sides = {{{"base"}, {"head"}}};
  std::string base_branch;
  std::vector<std::string> collect;
  std::string target_spool;
  std::string timeout = "1h";
  std::string budget = "20m";
  int64_t most_pairs = 0;
  bool take_turns = false;
  int64_t turn_length = 0;
  std::string turn_timeout = "1m";
  bool noise = false;
  bool deterministic = false;
  bool all = false;
  bool show_output = false;
  PolicyFlags policy;
  DeviceFlags devices;
  OutboxFlags outbox;
  LabelFlags labels;

  bool stores(const ClientFlags& client) const {
    return !noise && (client.server_given() || !outbox.spool.empty());
  }
};

// Zero is no limit.
absl::StatusOr<absl::Duration> ParseLimit(const char* flag,
                                          const std::string& text) {
  ASSIGN_OR_RETURN(const absl::Duration limit,
                   About(flag, ParseDuration(text)));
  return limit == absl::ZeroDuration() ? absl::InfiniteDuration() : limit;
}

// `suffix` keeps a stored build with no name of its own apart from others.
absl::StatusOr<Contender> ParseSide(const ExperimentFlags& flags, bool is_base,
                                    const std::string& suffix) {
  const SideFlags& side = flags.sides[is_base ? 0 : 1];
  const SideFlags& program = flags.noise ? flags.sides[0] : side;
  Contender contender = {
      .command = {"sh", "-c", program.command},
      .collect = side.collect.empty() ? flags.collect : side.collect,
      .quiet = !flags.show_output};
  if (!flags.target_spool.empty()) {
    contender.target_spool = flags.target_spool + "/" + side.name;
  }
  ASSIGN_OR_RETURN(contender.timeout, ParseLimit("--timeout", flags.timeout));
  ASSIGN_OR_RETURN(contender.description, flags.labels.Parse());
  std::vector<std::string>& attach = contender.description.attach;
  attach.insert(attach.end(), program.attach.begin(), program.attach.end());
  RETURN_IF_ERROR(LoadAttachments(attach).status());

  // --build, --branch and the like are about the head.
  v1::PushRequest& run = contender.description.run;
  Labels& labels = *run.mutable_labels();
  if (is_base) {
    labels.erase("build");
    labels.erase("branch");
    if (!flags.base_branch.empty()) labels["branch"] = flags.base_branch;
    run.mutable_context()->clear_program_sha256();
    run.mutable_context()->clear_build_time();
  }
  if (!side.build.empty()) labels["build"] = side.build;
  labels.insert({"build", side.name + suffix});
  if (flags.devices.pooled()) labels.erase("device_type");
  RETURN_IF_ERROR(NormalizeRun(&run));
  return contender;
}

absl::StatusOr<Experiment> ParseExperiment(const ExperimentFlags& flags,
                                           bool stored) {
  if (flags.sides[0].command.empty() ||
      flags.sides[1].command.empty() != flags.noise) {
    return Invalid(flags.noise ? "--noise takes one command, in --base"
                               : "give a shell command in each of --base and "
                                 "--head");
  }
  if (!flags.devices.remote() && !flags.target_spool.empty()) {
    return Invalid("--target-spool needs --via or --devices");
  }
  Experiment experiment = {.id = RandomId().substr(0, kIdDigits)};
  for (const bool is_base : {true, false}) {
    ASSIGN_OR_RETURN(
        experiment.contenders[is_base ? 0 : 1],
        ParseSide(flags, is_base, stored ? "-" + experiment.id : ""));
  }
  ASSIGN_OR_RETURN(experiment.budget, ParseLimit("--budget", flags.budget));
  if (flags.take_turns) {
    experiment.turns = {.length = static_cast<uint32_t>(flags.turn_length)};
    ASSIGN_OR_RETURN(experiment.turns->patience,
                     ParseLimit("--turn-timeout", flags.turn_timeout));
  }
  return experiment;
}

absl::StatusOr<Scoreboard::Options> ParseRules(const ExperimentFlags& flags,
                                               const Experiment& experiment,
                                               const ClientFlags& client,
                                               std::string* warning) {
  const int64_t usual = flags.noise ? kUsualNoisePairs : kUsualMostPairs;
  Scoreboard::Options rules = {
      .most_pairs = static_cast<uint32_t>(
          flags.most_pairs > 0 ? flags.most_pairs : usual),
      .stops_early = !flags.noise};
  for (size_t i = 0; i < 2; ++i) {
    const Labels& labels = experiment.contenders[i].description.run.labels();
    rules.sides[i] = {Label(labels, "build"), Label(labels, "branch")};
  }
  if (rules.sides[0].build == rules.sides[1].build) {
    return Invalid("the base and the head are both called ",
                   rules.sides[0].build);
  }
  v1::CompareRequest request;
  RETURN_IF_ERROR(flags.policy.FillIn(&request));
  request.set_deterministic(flags.deterministic);
  ASSIGN_OR_RETURN(rules.policy, LocalPolicy(request, client, warning));
  return rules;
}

absl::StatusOr<Exit> PrintPairNoise(const v1::MeasureNoiseResponse& answer,
                                    const ClientFlags& client) {
  Table table({"case", "metric", "value", "pairs", "noise in a pair",
               "margin that they support",
               "pairs for " + FormatMargin(answer.margin())});
  Exit exit = Exit::kNoAnswer;
  for (const v1::CellNoise& cell : answer.cells()) {
    std::vector<Cell> row = {
        NameOfCase(KeyOf(cell)), cell.metric(),
        Cell::Number(cell.latency(), FormatValue(cell.latency(), cell.unit())),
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
  RETURN_IF_ERROR(client.Print(
      answer, [&] { return table; },
      [&] {
        return client.format == "markdown" ? table.ToMarkdown()
                                           : table.ToText();
      }));
  return exit;
}

absl::StatusOr<Exit> RunCommand(ExperimentFlags flags,
                                const ClientFlags& client) {
  ASSIGN_OR_RETURN(const Experiment experiment,
                   ParseExperiment(flags, flags.stores(client)));
  std::string policy_warning;
  ASSIGN_OR_RETURN(Scoreboard::Options rules,
                   ParseRules(flags, experiment, client, &policy_warning));
  ASSIGN_OR_RETURN(const RunDescription described, flags.labels.Parse());
  const auto open = [&] {
    return flags.devices.Open(described.run.labels(), flags.outbox.sysfs);
  };
  ASSIGN_OR_RETURN(Pool pool, open());
  for (const std::string& problem : pool.problems) PrintError(problem);
  if (pool.devices.empty()) return Exit::kError;
  const bool pool_is_whole = pool.problems.empty();

  SurviveFailedWrites();
  CatchStopSignals();
  std::unique_ptr<Outbox> outbox;
  if (flags.stores(client)) {
    flags.outbox.for_another_device = flags.devices.remote();
    flags.outbox.no_upload |= !client.server_given();
    ASSIGN_OR_RETURN(
        outbox, Outbox::Open(flags.outbox, client, pool.devices[0]->labels()));
  }
  Scoreboard scoreboard(std::move(rules));
  const ExperimentEnd end = RunExperiment(
      experiment, std::move(pool), [&] { return open().value_or(Pool()); },
      scoreboard, outbox.get());
  ASSIGN_OR_RETURN(v1::CompareResponse answer, scoreboard.Answer(flags.all));
  const absl::Status sent = outbox ? outbox->Close() : absl::OkStatus();
  if (!sent.ok()) answer.add_warnings(std::string(sent.message()));
  for (const std::string& error : end.errors) PrintError(error);
  if (!scoreboard.base_ever_ran() && !end.errors.empty()) return Exit::kError;
  const bool whole = pool_is_whole && end.errors.empty();
  if (flags.noise) {
    ASSIGN_OR_RETURN(const Exit exit,
                     PrintPairNoise(scoreboard.Noise(), client));
    return whole ? exit : Exit::kError;
  }

  if (!policy_warning.empty()) answer.add_warnings(policy_warning);
  if (end.out_of_time) {
    answer.add_warnings("stopped at the --budget of " + flags.budget);
  }
  if (experiment.turns) {
    answer.add_warnings(
        "no energy is read from the device's counter, which both builds share "
        "while they take turns");
  }
  RETURN_IF_ERROR(PrintComparison(answer, flags.all, client));
  const Exit exit = ExitOf(answer.verdict());
  return whole || exit == Exit::kFinding ? exit : Exit::kError;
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
  for (SideFlags& side : flags.sides) {
    const std::string flag = "--" + side.name;
    add(flag, &side.command, "COMMAND",
        "The " + side.name + "'s shell command");
    add(flag + "-build", &side.build, "NAME", "Its build");
    add(flag + "-collect", &side.collect, "PATH", "Its own --collect");
    add(flag + "-attach", &side.attach, "FILE", "Its own --attach");
  }
  add("--base-branch", &flags.base_branch, "NAME",
      "The base's branch; --branch and --build-time are the head's");
  add("--collect", &flags.collect, "PATH",
      "A dump or log that a command writes, a folder or glob of them, or - for "
      "its output");
  add("--target-spool", &flags.target_spool, "DIR",
      "On the device: where runners with the agent library are to spool");
  add("--budget", &flags.budget, "DURATION",
      "Stop after this long with what is known; 0s is never");
  add("--max-pairs", &flags.most_pairs, "N",
      "Likewise after this many on a device type (default 1000; 20 for "
      "--noise)")
      .InRange(1, 1e5);
  add("--timeout", &flags.timeout, "DURATION",
      "Kill a launch after this long; 0s is never");
  command.Add(
      "--take-turns", &flags.take_turns,
      "Keep both builds alive, and alternate a few inferences at a time");
  add("--turn-length", &flags.turn_length, "N",
      "Inferences in a turn (default: 4, or more if they are quick)")
      .InRange(1, 200);
  add("--turn-timeout", &flags.turn_timeout, "DURATION",
      "How long a runner may take to load, over a turn, or to exit");
  command.Add("--noise", &flags.noise,
              "Run the base against itself, and say what margin that supports");
  flags.policy.AddTo(command);
  command.Add("--deterministic", &flags.deterministic,
              "The runs have no noise, so one pair is enough");
  command.Add("--all", &flags.all,
              "List every case and operator, not only those that moved");
  command.Add("--show-output", &flags.show_output,
              "Pass on what the commands print");
  flags.devices.AddTo(command);
  flags.outbox.AddTo(command, client, {"markdown"});
  flags.labels.AddTo(command);
  command.OnRun([&] { return RunCommand(flags, client); });
}

}  // namespace fleetprof
