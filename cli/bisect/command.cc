#include "cli/bisect/command.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "analysis/compare/summary.h"
#include "analysis/judge/wording.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "cli/bisect/lab.h"
#include "cli/common/cells.h"
#include "cli/git/repository.h"
#include "fleetprof/v1/regressions.pb.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

constexpr size_t kKeyDigits = 16;

struct BisectFlags {
  std::string good;
  std::string bad;
  int64_t regression = 0;
  std::string repo = ".";
  std::string work;
  CommitLab::Options lab;
};

// Fills in the ends that are not given, and the case.
absl::Status TakeRecord(const ClientFlags& client, BisectFlags& flags) {
  v1::ListRegressionsRequest request;
  request.set_all(true);
  ASSIGN_OR_RETURN(const auto all,
                   client.Connect()->Call<v1::ListRegressionsResponse>(
                       "Query/ListRegressions", request));
  const auto record =
      std::ranges::find(all.regressions(), flags.regression,
                        [](const auto& one) { return int64_t{one.id()}; });
  if (record == all.regressions().end()) {
    return Invalid("there is no regression ", flags.regression);
  }
  if (flags.good.empty()) flags.good = record->last_good_commit();
  if (flags.good.empty()) flags.good = record->last_good_build();
  if (flags.bad.empty()) flags.bad = record->commit();
  if (flags.bad.empty()) flags.bad = record->build();
  CaseKey key = KeyOf(*record);
  // With one device, it is the one that the user means.
  if (!flags.lab.experiment.devices.pooled()) key.device_type.clear();
  flags.lab.aim = {std::move(key), record->metric()};
  return absl::OkStatus();
}

// Builds serve every search with this --prepare, and results only the same
// command line.
absl::Status ChooseFolders(BisectFlags& flags) {
  std::string work = flags.work;
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", ""), {"HOME", "/.cache"}}) {
    const char* const home = std::getenv(variable);
    if (work.empty() && home != nullptr && *home != '\0') {
      work = absl::StrCat(home, below, "/fleetprof/bisect");
    }
  }
  if (work.empty()) return Invalid("give --work, a folder for the builds");
  std::error_code ignored;
  const std::string prepare = absl::StrJoin(
      {fs::current_path(ignored).string(), flags.lab.prepare}, "\n");
  const std::string folder =
      fs::absolute(work, ignored) / Sha256Hex(prepare).substr(0, kKeyDigits);
  ASSIGN_OR_RETURN(const std::string line,
                   ReadFile("/proc/self/cmdline", 4 * kMiB));
  flags.lab.builds_folder = folder;
  flags.lab.results_folder =
      folder + "/search-" + Sha256Hex(line).substr(0, kKeyDigits);
  return MakeFolders(flags.lab.results_folder);
}

v1::Bisection::Step DescribeStep(const bisect::Outcome::Step& found,
                                 const std::vector<v1::Commit>& commits,
                                 CommitLab& lab) {
  v1::Bisection::Step step;
  step.set_parent(commits[found.good].hash());
  for (size_t at = found.good + 1; at <= found.bad; ++at) {
    step.add_candidates(commits[at].hash());
  }
  if (step.candidates_size() == 1) {
    step.set_commit(commits[found.bad].hash());
    step.set_subject(commits[found.bad].subject());
  }
  const v1::CompareResponse& answer = lab.AnswerOn(found.good, found.bad);
  const int cell = lab.aim().CellIn(answer).value_or(0);
  step.set_metric(lab.aim().metric());
  step.set_summary(answer.summary());
  if (IsDuration(step.metric())) {
    step.set_operator_name(OperatorToBlame(answer, cell));
  }
  const v1::MetricComparison* const metric =
      FindComparison(answer.cells(cell), step.metric());
  if (metric != nullptr && metric->has_change()) {
    step.set_change(metric->change());
  }
  return step;
}

std::string Sentence(const v1::Bisection::Step& step) {
  std::string text =
      step.commit().empty()
          ? absl::StrCat("One of the ", step.candidates_size(), " commits in ",
                         ShortId(step.parent()), "..",
                         ShortId(*step.candidates().rbegin()),
                         ", of which all but the last were skipped,")
          : absl::StrCat("Commit ", step.commit(), " (", step.subject(), ")");
  if (step.metric() == kFailures) return text + " breaks the build.";
  absl::StrAppend(&text, " makes ", step.metric(), " worse");
  if (step.has_change())
    absl::StrAppend(&text, ": ", FormatChange(step.change()));
  if (!step.operator_name().empty())
    text += ", most in " + step.operator_name();
  return text + ".";
}

v1::Bisection Describe(const bisect::Outcome& outcome,
                       const std::vector<v1::Commit>& commits, CommitLab& lab) {
  v1::Bisection answer;
  std::vector<std::string> sentences;
  for (const bisect::Outcome::Step& step : outcome.steps) {
    sentences.push_back(
        Sentence(*answer.add_steps() = DescribeStep(step, commits, lab)));
  }
  for (const size_t at : outcome.skipped)
    answer.add_skipped(commits[at].hash());
  answer.set_launch_count(lab.launch_count());
  if (!outcome.steps.empty()) {
    answer.set_culprit(answer.steps(0).commit());
    answer.set_summary(absl::StrJoin(sentences, " "));
    return answer;
  }
  const bisect::Finding::Kind ends = outcome.ends.kind;
  answer.set_summary(absl::StrCat(
      ends == bisect::Finding::kNoWorse
          ? "The bad end is no worse than the good."
      : ends == bisect::Finding::kWorse
          ? "The ends differ, but no one commit is shown to be past the margin."
          : "It is not sure that the ends differ.",
      " ", lab.AnswerOn(0, commits.size() - 1).summary()));
  return answer;
}

Table StepTable(const v1::Bisection& answer) {
  Table table({"commit", "subject", "parent", "candidates", "metric", "change",
               "operator"});
  for (const v1::Bisection::Step& step : answer.steps()) {
    table.AddRow({step.commit(), step.subject(), step.parent(),
                  absl::StrJoin(step.candidates(), " "), step.metric(),
                  step.has_change() ? ChangeCell(step.change()) : Cell(),
                  step.operator_name()});
  }
  return table;
}

absl::StatusOr<bisect::Outcome> Search(CommitLab& lab, size_t last) {
  for (const size_t end : {size_t{0}, last}) {
    ASSIGN_OR_RETURN(const bool prepared, lab.Prepare(end));
    if (!prepared) {
      return Invalid("the ", end == 0 ? "good" : "bad", " end did not prepare");
    }
  }
  return bisect::Search(lab, last);
}

absl::StatusOr<Exit> Bisect(BisectFlags flags, const ClientFlags& client) {
  if (flags.regression > 0) RETURN_IF_ERROR(TakeRecord(client, flags));
  if (flags.good.empty() || flags.bad.empty()) {
    return Invalid("give --good and --bad, or a --regression that has both");
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Commit> commits,
                   Repository(flags.repo).Line(flags.good, flags.bad));
  flags.lab.commits = commits;
  RETURN_IF_ERROR(ChooseFolders(flags));
  ASSIGN_OR_RETURN(const Descriptor lock,
                   About("another search has these builds",
                         LockFile(flags.lab.builds_folder + "/lock")));
  CatchStopSignals();
  CommitLab lab(flags.lab, client);
  const absl::StatusOr<bisect::Outcome> outcome =
      Search(lab, commits.size() - 1);
  if (absl::IsCancelled(outcome.status())) {
    PrintNote("Interrupted. The same command goes on from here.");
    return Exit::kNoAnswer;
  }
  std::error_code ignored;
  if (outcome.ok() || lab.launch_count() == 0) {
    fs::remove_all(flags.lab.results_folder, ignored);
  }
  RETURN_IF_ERROR(outcome.status());
  PrintNote("The builds are kept in " + flags.lab.builds_folder);

  const v1::Bisection answer = Describe(*outcome, commits, lab);
  RETURN_IF_ERROR(client.Print(
      answer, [&] { return StepTable(answer); },
      [&] { return Printable(answer.summary()) + "\n"; }));
  if (!answer.culprit().empty()) return Exit::kFinding;
  return outcome->ends.kind == bisect::Finding::kNoWorse ? Exit::kSuccess
                                                         : Exit::kNoAnswer;
}

}  // namespace

void AddBisectCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "bisect", "Find the commit that made a build worse",
      "fleetprof bisect --good v1.2 --bad main --take-turns \\\n"
      "  --prepare 'git archive {commit} | tar -x -C {dir} && make -C {dir}' "
      "\\\n  --run '{dir}/runner'");
  auto& flags = command.Own<BisectFlags>();
  command.Add("--good", &flags.good, "A commit from before").Shown("REV");
  command.Add("--bad", &flags.bad, "One that is worse").Shown("REV");
  command
      .Add("--regression", &flags.regression,
           "Take the ends and the case from this record")
      .Shown("ID")
      .InRange(1, 4e9);
  command
      .Add("--prepare", &flags.lab.prepare,
           "Builds {commit} into the empty folder {dir}")
      .Shown("COMMAND")
      .Required();
  command.Add("--run", &flags.lab.run, "Launches that build")
      .Shown("COMMAND")
      .Required();
  command.Add("--repo", &flags.repo, "The repository, which is only read")
      .Shown("DIR");
  command
      .Add("--work", &flags.work,
           "Where builds are kept (default ~/.cache/fleetprof/bisect)")
      .Shown("DIR");
  flags.lab.experiment.AddTo(command, client, {});
  command.OnRun([&] { return Bisect(flags, client); });
}

}  // namespace fleetprof
