#include "analysis/measure/tally.h"

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace fleetprof {

void LaunchTally::Add(const LaunchTally& other) {
  for (const auto count : kCounts) this->*count += other.*count;
  naming_problems.insert(other.naming_problems.begin(),
                         other.naming_problems.end());
}

std::vector<std::string> DescribeTally(const LaunchTally& tally,
                                       const std::string& subject) {
  const std::string prefix = subject.empty() ? "" : subject + " ";
  std::vector<std::string> notes;
  const auto runs = [&](uint32_t count, absl::string_view rest) {
    if (count == 0) return;
    notes.push_back(absl::StrCat(Counted(count, prefix + "run"), " ", rest));
  };
  const auto left_out = [&](uint32_t count, absl::string_view reason) {
    if (count == 0) return;
    notes.push_back(absl::StrCat("left out ",
                                 Counted(count, prefix + "load or inference",
                                         prefix + "loads or inferences"),
                                 " that ", reason));
  };
  runs(tally.runs_with_failed_checks,
       "failed an output check; see `fleetprof verify`");
  left_out(tally.failed_blocks, "failed");
  left_out(tally.blocks_with_intermediates, "logged intermediate tensors");
  runs(tally.runs_with_dropped_events,
       "dropped events, so operator times may be incomplete");
  runs(tally.runs_without_launch_id,
       "had no launch id; assumed one launch a run");
  runs(tally.runs_with_assumed_clock, "declared no clock; assumed nanoseconds");
  notes.insert(notes.end(), tally.naming_problems.begin(),
               tally.naming_problems.end());
  return notes;
}

}  // namespace fleetprof
