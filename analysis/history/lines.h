#ifndef FLEETPROF_ANALYSIS_HISTORY_LINES_H_
#define FLEETPROF_ANALYSIS_HISTORY_LINES_H_

#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/history/history.h"
#include "analysis/judge/judge.h"

// A line is one case on one branch, followed from build to build.
namespace fleetprof {

// One build's share of a line.
struct LinePart {
  const Case* samples = nullptr;
  size_t position = 0;  // Of its cohort in the place.
};

struct Line {
  const Cohort& CohortAt(size_t position) const {
    return *(*place)[position].cohort;
  }
  // Whether a launch that may have been of this case failed there.
  bool FailedAt(size_t position) const;
  // Whether the build there has cases of its backend, and no such failure.
  bool IsPassedOverAt(size_t position) const;

  CaseKey key;  // As its latest part has it.
  const Place* place = nullptr;
  std::vector<LinePart> parts;  // None if it only ever failed.
  // Its last position: that of its last part, or of the failures that follow.
  size_t end = 0;
};

// They point into `history`. With `by_program`, a changed program begins a new
// line.
std::vector<Line> LinesOf(const History& history, bool by_program = false);

// What the Judge says of each line's latest build against the one before. It
// judges the two builds whole, as a comparison of them does.
class LatestVerdicts {
 public:
  struct Latest {
    std::string previous_build;                // Empty if there is none.
    const v1::CellComparison* cell = nullptr;  // Null if it names no build.
  };

  // The arguments must outlive this, and this its results.
  LatestVerdicts(const History& history, const Policy& policy);

  Latest Of(const Line& line);

 private:
  using BuildId = std::pair<std::string, std::string>;  // Branch and name.

  const Policy& policy_;
  std::map<BuildId, Side> sides_;
  std::map<std::pair<BuildId, std::string>, Judgement> judgements_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_LINES_H_
