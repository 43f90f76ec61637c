#include "cli/bisect/lab.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <system_error>

#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "cli/common/cells.h"
#include "cli/experiment/conduct.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

using bisect::Finding;
using bisect::Question;

absl::Status Interrupted() { return absl::CancelledError("interrupted"); }

bool Exists(const std::string& path) {
  std::error_code missing;
  return fs::exists(path, missing);
}

}  // namespace

std::string CommitLab::Expand(const std::string& text, size_t commit,
                              bool for_a_shell) const {
  const std::string folder = options_.builds_folder + "/" + HashOf(commit);
  return absl::StrReplaceAll(
      text, {{"{commit}", HashOf(commit)},
             {"{dir}", for_a_shell ? ShellQuoted(folder) : folder}});
}

absl::StatusOr<bool> CommitLab::Prepare(size_t commit) {
  const std::string folder = Expand("{dir}", commit, false);
  // A failure may pass, so it is remembered only until the search ends.
  const std::string failed =
      absl::StrCat(options_.results_folder, "/", HashOf(commit), ".failed");
  const std::string ready = folder + ".ready";
  if (Exists(ready) && Exists(folder)) return true;
  if (Exists(failed)) return false;
  std::error_code ignored;
  fs::remove(ready, ignored);  // It outlives a folder that was cleared away.
  fs::remove_all(folder, ignored);
  RETURN_IF_ERROR(MakeFolders(folder));
  PrintNote(absl::StrCat("preparing ", ShortId(HashOf(commit)), " ",
                         Printable(options_.commits[commit].subject())));
  LastWords words;
  const auto keep = [&](absl::string_view piece) { words.Add(piece); };
  ASSIGN_OR_RETURN(
      const Ending ending,
      RunProcess(
          {.arguments = {"sh", "-c", Expand(options_.prepare, commit, true)},
           .on_output = keep,
           .on_error_output = keep}));
  if (StopRequested()) return Interrupted();
  const bool made = ending.how == Ending::How::kExited && ending.number == 0;
  if (!made) {
    PrintWarning(absl::StrCat(ShortId(HashOf(commit)), " did not prepare",
                              words.AfterColon()));
  }
  RETURN_IF_ERROR(WriteFileDurably(made ? ready : failed, ""));
  return made;
}

absl::StatusOr<v1::CompareResponse> CommitLab::Run(Question question,
                                                   size_t base, size_t head,
                                                   double threshold) {
  ExperimentFlags flags = options_.experiment;
  std::set<std::string> to_send;
  const std::array commits = {base, head};
  for (size_t i = 0; i < 2; ++i) {
    const size_t commit = commits[i];
    ContenderFlags& side = flags.sides[i];
    side.command = Expand(options_.run, commit, true);
    side.build = HashOf(commit);
    side.expand = [this, commit](const std::string& path) {
      return Expand(path, commit, false);
    };
    for (const std::string& file : flags.devices.files_to_send()) {
      to_send.insert(side.expand(file));
    }
  }
  flags.devices.files_to_send().assign(to_send.begin(), to_send.end());
  ASSIGN_OR_RETURN(
      ExperimentResult result,
      Conduct(std::move(flags), client_, [&](Scoreboard::Options& rules) {
        aim().Adjust(question, threshold, &rules.policy);
        rules.shows_progress = false;
        rules.want = [&](const auto& answer, int cell, uint32_t pairs) {
          return aim().WantOf(question, answer, cell, pairs);
        };
      }));
  if (StopRequested()) return Interrupted();
  const bool first = base == 0 && head + 1 == options_.commits.size();
  // Ends that look alike may differ on a device that was not heard.
  if (first && !result.errors.empty() &&
      (result.base_cannot_run || !IsWorse(result.answer.verdict()))) {
    return Invalid(result.errors[0]);
  }
  for (const std::string& error : result.errors) PrintWarning(error);
  if (result.base_cannot_run) result.answer.Clear();
  return std::move(result.answer);
}

absl::StatusOr<Finding> CommitLab::Ask(Question question, size_t base,
                                       size_t head, double threshold) {
  const std::string path = absl::StrCat(
      options_.results_folder, "/", HashOf(base), "-", HashOf(head), "-",
      static_cast<int>(question), "-", threshold);
  v1::CompareResponse& answer = answers_[{base, head}];
  const absl::StatusOr<std::string> kept = ReadFile(path, 256 * kMiB);
  if (!kept.ok() || !answer.ParseFromString(*kept)) {
    ASSIGN_OR_RETURN(answer, Run(question, base, head, threshold));
    RETURN_IF_ERROR(WriteFileDurably(path, answer.SerializeAsString()));
  }
  std::map<std::string, uint32_t> launches;  // By device type.
  for (const v1::CellComparison& cell : answer.cells()) {
    uint32_t& count = launches[cell.device_type()];
    count = std::max(count,
                     cell.base().attempt_count() + cell.head().attempt_count());
  }
  for (const auto& [type, count] : launches) launch_count_ += count;
  const Finding found = options_.aim.Read(answer);
  constexpr std::array kWords = {"worse", "no worse", "unsure", "cannot run"};
  PrintNote(absl::StrCat(ShortId(HashOf(head)), " against ",
                         ShortId(HashOf(base)), ": ", kWords[found.kind]));
  return found;
}

}  // namespace fleetprof
