#include "cli/experiment/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "analysis/judge/judge.h"
#include "analysis/judge/wording.h"
#include "analysis/stats/difference.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

namespace fleetprof {
namespace {

bool IsCapableTerminal() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && kind != nullptr &&
         kind != absl::string_view("dumb");
}

std::string LineOf(const v1::CellComparison& cell, Want want) {
  std::string line = absl::StrCat(NameOfCase(KeyOf(cell)), ": ",
                                  Counted(cell.pair_count(), "pair"));
  const v1::MetricComparison* metric =
      FindComparison(cell, cell.deciding_metric());
  if (metric != nullptr && metric->has_change()) {
    absl::StrAppend(&line, ", ", metric->name(), " ",
                    FormatChange(metric->change()));
    if (metric->has_low()) {
      absl::StrAppend(&line, " (", FormatChange(metric->low()), " to ",
                      FormatChange(metric->high()), ")");
    }
  }
  if (cell.head().failed_count() > 0) {
    absl::StrAppend(&line, ", ", cell.head().failed_count(), " failed");
  }
  if (want != Want::kVerdict) line += ", " + VerdictName(cell.verdict());
  if (want == Want::kOperator) line += "; looking for the operator";
  return Printable(line);
}

// The cursor is left above the lines, so whatever is printed next replaces
// them.
void Draw(const std::map<CaseKey, std::string>& lines) {
  winsize size = {};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const size_t room = size.ws_row > 2 ? size.ws_row - 2 : 20;
  std::string text = "\r\x1b[J\x1b[?7l";  // Erase below, and do not wrap.
  size_t drawn = 0;
  for (const auto& [key, line] : lines) {
    if (drawn == room) break;
    absl::StrAppend(&text, "\n", line);
    ++drawn;
  }
  if (drawn > 0) absl::StrAppend(&text, "\x1b[", drawn, "A");
  WriteAll(STDERR_FILENO, text + "\r\x1b[?7h", "").IgnoreError();
}

}  // namespace

Progress::Progress() : terminal_(IsCapableTerminal()) {}

void Progress::Show(const v1::CompareResponse& answer,
                    const std::vector<Want>& wants) {
  std::map<CaseKey, std::string> lines;
  for (int i = 0; i < answer.cells_size(); ++i) {
    const v1::CellComparison& cell = answer.cells(i);
    if (cell.only_for_blame()) continue;
    Logged& logged = logged_[KeyOf(cell)];
    if (terminal_) {
      lines[KeyOf(cell)] = LineOf(cell, wants[i]);
    } else if (wants[i] != logged.want ||
               (wants[i] != Want::kNothing &&
                cell.pair_count() >=
                    std::max(2 * logged.pairs, kMinSequentialSamples))) {
      logged = {cell.pair_count(), wants[i]};
      PrintNote(LineOf(cell, wants[i]));
    }
  }
  if (terminal_) Draw(lines);
}

}  // namespace fleetprof
