#include "cli/experiment/flags.h"

#include <algorithm>

#include "base/hash.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/compare/local_policy.h"
#include "proto/values.h"
#include "schema/artifacts/load.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

constexpr int64_t kUsualMostPairs = 1000;
constexpr int64_t kUsualNoisePairs = 20;
constexpr size_t kIdDigits = 10;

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
  const ContenderFlags& side = flags.sides[is_base ? 0 : 1];
  const ContenderFlags& program = flags.noise ? flags.sides[0] : side;
  Contender contender = {
      .command = {"sh", "-c", program.command},
      .collect = program.collect.empty() ? flags.collect : program.collect,
      .quiet = !flags.show_output};
  if (!flags.target_spool.empty()) {
    contender.target_spool = flags.target_spool + "/" + side.name;
  }
  ASSIGN_OR_RETURN(contender.timeout, ParseLimit("--timeout", flags.timeout));
  ASSIGN_OR_RETURN(contender.description, flags.labels.Parse());
  std::vector<std::string>& attach = contender.description.attach;
  attach.insert(attach.end(), program.attach.begin(), program.attach.end());
  for (std::vector<std::string>* paths : {&attach, &contender.collect}) {
    if (side.expand)
      std::ranges::transform(*paths, paths->begin(), side.expand);
  }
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

}  // namespace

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
                                               const ClientFlags& client) {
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
  ASSIGN_OR_RETURN(rules.policy, LocalPolicy(flags.policy, client));
  rules.policy.deterministic = flags.deterministic;
  return rules;
}

void ExperimentFlags::AddTo(Command& command, ClientFlags& client,
                            const std::vector<std::string>& more_formats) {
  const auto add = [&](const std::string& name, auto* value, const char* shown,
                       const std::string& help) {
    return command.Add(name, value, help).Shown(shown);
  };
  add("--collect", &collect, "PATH",
      "A dump or log that a command writes, a folder or glob of them, or - for "
      "its output");
  add("--target-spool", &target_spool, "DIR",
      "On the device: where runners with the agent library are to spool");
  add("--budget", &budget, "DURATION",
      "Stop after this long with what is known; 0s is never");
  add("--max-pairs", &most_pairs, "N",
      "Likewise after this many on a device type (default 1000; 20 for "
      "--noise)")
      .InRange(1, 1e5);
  add("--timeout", &timeout, "DURATION",
      "Kill a launch after this long; 0s is never");
  command.Add(
      "--take-turns", &take_turns,
      "Keep both builds alive, and alternate a few inferences at a time");
  add("--turn-length", &turn_length, "N",
      "Inferences in a turn (default: 4, or more if they are quick)")
      .InRange(1, 200);
  add("--turn-timeout", &turn_timeout, "DURATION",
      "How long a runner may take to load, over a turn, or to exit");
  policy.AddTo(command);
  command.Add("--deterministic", &deterministic,
              "The runs have no noise, so one pair is enough");
  command.Add("--show-output", &show_output, "Pass on what the commands print");
  devices.AddTo(command);
  outbox.AddTo(command, client, more_formats);
  labels.AddTo(command);
}

}  // namespace fleetprof
