#include "analysis/launches/launches.h"

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace fleetprof {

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

std::vector<SeriesKey> LatencySeries(const LaunchSet& launches) {
  std::vector<SeriesKey> keys;
  for (const auto& [key, samples] : launches.series) {
    SeriesKey steady = key;
    steady.phase = v1::PHASE_STEADY;
    if (key.phase == v1::PHASE_STEADY ||
        (key.phase == v1::PHASE_FIRST && !launches.series.contains(steady))) {
      keys.push_back(key);
    }
  }
  return keys;
}

}  // namespace fleetprof
