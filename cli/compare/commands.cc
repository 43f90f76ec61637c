#include "cli/compare/commands.h"

#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/match.h"
#include "analysis/compare/compare.h"
#include "analysis/compare/noise.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common/policy_flags.h"
#include "cli/common/selection_flags.h"
#include "cli/common/target.h"
#include "cli/compare/local_policy.h"
#include "cli/compare/local_side.h"
#include "cli/compare/print.h"
#include "schema/source/label_flags.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

struct SideFlags {
  std::string flag;
  std::string text;  // A path or a selector.
  std::vector<std::string> attach;
};

struct CompareFlags {
  SideFlags base = {"--base"};
  SideFlags head = {"--head"};
  std::optional<Flag> base_flag;
  std::string base_branch;
  PolicyFlags policy;
  bool noise = false;
  bool deterministic = false;
  bool headline_only = false;
  bool all = false;
  SelectionFlags selection;
  LabelFlags reading;
};

// A selector can hold slashes and a path equals signs, so the disk decides.
absl::StatusOr<bool> IsPath(const SideFlags& side) {
  if (std::error_code missing; fs::exists(side.text, missing)) return true;
  if (absl::StrContains(side.text, '=') || absl::StrContains(side.text, '~')) {
    RETURN_IF_ERROR(About(side.flag, Selector::Parse(side.text).status()));
    return false;
  }
  return Invalid(side.flag, " ", side.text,
                 ": no such file or folder; stored runs take a selector, such "
                 "as build=",
                 absl::StrContains(side.text, '/') ? "41" : side.text);
}

absl::StatusOr<LocalSide> ReadSide(const CompareFlags& flags,
                                   const SideFlags& side) {
  ASSIGN_OR_RETURN(const v1::RunSelection selection, flags.selection.Parse());
  if (selection.has_since() || selection.has_until()) {
    return Invalid("--since and --until pick stored runs, not files");
  }
  ASSIGN_OR_RETURN(const Selector where, Selector::Parse(selection.selector()));
  ASSIGN_OR_RETURN(RunDescription description, flags.reading.Parse());
  description.attach.insert(description.attach.end(), side.attach.begin(),
                            side.attach.end());
  return ReadLocalSide(side.text, description, where,
                       !flags.headline_only && !flags.noise);
}

absl::StatusOr<v1::RunSelection> StoredSelection(const CompareFlags& flags) {
  ASSIGN_OR_RETURN(const RunDescription description, flags.reading.Parse());
  if (!description.attach.empty() || !flags.base.attach.empty() ||
      !flags.head.attach.empty()) {
    return Invalid("stored runs get their files with `fleetprof attach`");
  }
  if (SaysHowToRead(description)) {
    return Invalid(
        "flags such as --time-unit say how to read files; a stored run keeps "
        "those that it was pushed with");
  }
  return flags.selection.Parse();
}

template <typename Answer>
void AddWarnings(const LocalSide& side, Answer* answer) {
  answer->mutable_warnings()->Add(side.warnings.begin(), side.warnings.end());
}

absl::StatusOr<Exit> CompareFolders(const CompareFlags& flags,
                                    const ClientFlags& client) {
  ASSIGN_OR_RETURN(Policy policy, LocalPolicy(flags.policy, client));
  policy.deterministic = flags.deterministic;
  ASSIGN_OR_RETURN(const LocalSide base, ReadSide(flags, flags.base));
  ASSIGN_OR_RETURN(const LocalSide head, ReadSide(flags, flags.head));
  ASSIGN_OR_RETURN(const Side base_build, base.Latest());
  ASSIGN_OR_RETURN(const Side head_build, head.Latest());
  ASSIGN_OR_RETURN(v1::CompareResponse answer,
                   Compare(base_build, head_build, policy,
                           {.all_operators = flags.all,
                            .base_name = ToValidUtf8(base.path),
                            .head_name = ToValidUtf8(head.path)}));
  AddWarnings(base, &answer);
  AddWarnings(head, &answer);
  if (std::error_code ignored;
      fs::equivalent(flags.base.text, flags.head.text, ignored)) {
    answer.add_warnings(
        "both sides are the same files; --noise compares a build with itself");
  }
  RETURN_IF_ERROR(PrintComparison(answer, flags.all, client));
  const Exit exit = ExitOf(answer.verdict());
  const bool incomplete = base.unreadable + head.unreadable > 0;
  return incomplete && exit != Exit::kFinding ? Exit::kError : exit;
}

absl::StatusOr<Exit> CompareStored(const CompareFlags& flags,
                                   const ClientFlags& client) {
  v1::CompareRequest request;
  RETURN_IF_ERROR(flags.policy.FillIn(&request));
  request.set_deterministic(flags.deterministic);
  request.set_base(flags.base.text);
  request.set_head(flags.head.text);
  request.set_base_branch(flags.base_branch);
  ASSIGN_OR_RETURN(*request.mutable_selection(), StoredSelection(flags));
  request.set_headline_only(flags.headline_only);
  request.set_all_operators(flags.all);
  ASSIGN_OR_RETURN(
      const auto answer,
      client.Connect()->Call<v1::CompareResponse>("Query/Compare", request));
  RETURN_IF_ERROR(PrintComparison(answer, flags.all, client));
  return ExitOf(answer.verdict());
}

absl::StatusOr<Exit> CompareSides(const CompareFlags& flags,
                                  const ClientFlags& client) {
  if (flags.head.text.empty()) {
    return Invalid(
        "give --base and --head, both folders or both selectors such as "
        "build=41; or --noise to compare one build with itself");
  }
  ASSIGN_OR_RETURN(const bool local, flags.base.text.empty()
                                         ? absl::StatusOr<bool>(false)
                                         : IsPath(flags.base));
  ASSIGN_OR_RETURN(const bool head_is_local, IsPath(flags.head));
  if (flags.base.text.empty() && head_is_local) {
    return Invalid(
        "give --base: only stored runs have a baseline of their own");
  }
  // As from a variable that was not set.
  if (flags.base.text.empty() && flags.base_flag->given()) {
    return Invalid("--base is empty");
  }
  if (!flags.base.text.empty() && !flags.base_branch.empty()) {
    return Invalid("give --base or --base-branch, not both");
  }
  if (local != head_is_local) {
    return Invalid(local ? flags.base.text : flags.head.text,
                   " is on this machine and the other side is a selector; "
                   "`fleetprof push` it and give two selectors");
  }
  return local ? CompareFolders(flags, client) : CompareStored(flags, client);
}

absl::StatusOr<Exit> FinishNoise(const v1::MeasureNoiseResponse& answer,
                                 const ClientFlags& client) {
  RETURN_IF_ERROR(PrintNoise(answer, client));
  for (const v1::CellNoise& cell : answer.cells()) {
    if (cell.has_supported_margin()) return Exit::kSuccess;
  }
  return Exit::kNoAnswer;
}

absl::StatusOr<Exit> NoiseOfFolder(const CompareFlags& flags,
                                   const SideFlags& side,
                                   const ClientFlags& client) {
  ASSIGN_OR_RETURN(const Policy policy, LocalPolicy(flags.policy, client));
  ASSIGN_OR_RETURN(const LocalSide runs, ReadSide(flags, side));
  ASSIGN_OR_RETURN(v1::MeasureNoiseResponse answer,
                   MeasureNoise(runs.launches, policy.usual_margin()));
  AddWarnings(runs, &answer);
  ASSIGN_OR_RETURN(const Exit exit, FinishNoise(answer, client));
  return runs.unreadable > 0 ? Exit::kError : exit;
}

absl::StatusOr<Exit> Noise(const CompareFlags& flags,
                           const ClientFlags& client) {
  RETURN_IF_ERROR(CheckNoiseFlags(flags.deterministic, client));
  if (!flags.base.text.empty() && !flags.head.text.empty()) {
    return Invalid("--noise splits one build in two; give --base alone");
  }
  const SideFlags& side = flags.head.text.empty() ? flags.base : flags.head;
  if (!side.text.empty()) {
    ASSIGN_OR_RETURN(const bool local, IsPath(side));
    if (local) return NoiseOfFolder(flags, side, client);
  }
  v1::MeasureNoiseRequest request;
  v1::RunSelection& selection = *request.mutable_selection();
  ASSIGN_OR_RETURN(selection, StoredSelection(flags));
  ASSIGN_OR_RETURN(const Selector where, Selector::Parse(selection.selector()));
  ASSIGN_OR_RETURN(const Selector own, Selector::Parse(side.text));
  selection.set_selector(where.And(own).ToString());
  ASSIGN_OR_RETURN(const Policy policy,
                   LocalPolicy(flags.policy, client, /*has_the_runs=*/true));
  request.set_margin(policy.usual_margin());
  ASSIGN_OR_RETURN(const auto answer,
                   client.Connect()->Call<v1::MeasureNoiseResponse>(
                       "Query/MeasureNoise", request));
  return FinishNoise(answer, client);
}

}  // namespace

void AddCompareCommands(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "compare", "Say whether a build got worse, and in which operator",
      "fleetprof compare --base build=41 --head build=42 --where model=mv2\n"
      "fleetprof compare --base before/ --head after/ --format markdown\n"
      "fleetprof compare --noise --base build=41");
  auto& flags = command.Own<CompareFlags>();
  flags.base_flag =
      command
          .Add("--base", &flags.base.text,
               "The runs to compare against. Default: the head's nearest "
               "ancestor on the base branch")
          .Shown("SELECTOR|DIR");
  command
      .Add("--base-branch", &flags.base_branch,
           "That branch. Default: main or master")
      .Shown("NAME");
  command.Add("--head", &flags.head.text, "The runs under test")
      .Shown("SELECTOR|DIR");
  flags.policy.AddTo(command);
  command.Add("--noise", &flags.noise,
              "Split one build's launches, and say what margin they support");
  command.Add("--deterministic", &flags.deterministic,
              "The runs have no noise, so one launch a side is enough");
  command.Add("--headline-only", &flags.headline_only, "Leave out operators");
  command.Add("--all", &flags.all,
              "List every case and operator, not only those that moved");
  flags.selection.AddTo(command);
  flags.reading.AddReadingFlagsTo(command);
  command
      .Add("--base-attach", &flags.base.attach, "The same, for the base only")
      .Shown("FILE");
  command
      .Add("--head-attach", &flags.head.attach, "The same, for the head only")
      .Shown("FILE");
  client.AddTo(command, {"markdown", "junit"});
  command.OnRun([&flags, &client] {
    return flags.noise ? Noise(flags, client) : CompareSides(flags, client);
  });
}

}  // namespace fleetprof
