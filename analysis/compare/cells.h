#ifndef FLEETPROF_ANALYSIS_COMPARE_CELLS_H_
#define FLEETPROF_ANALYSIS_COMPARE_CELLS_H_

#include <string>
#include <vector>

#include "analysis/compare/evidence.h"
#include "analysis/launches/launches.h"

namespace fleetprof {

// One side's series in a cell. Each is null if the side lacks it.
struct CellSeries {
  const Samples* latency = nullptr;
  const Samples* first = nullptr;  // Null too if it is `latency`.
  const Samples* load = nullptr;
};

struct MatchedCell {
  bool shared() const {
    return base.latency != nullptr && head.latency != nullptr;
  }

  SeriesKey key;  // Its phase is that of `latency`.
  CellSeries base;
  CellSeries head;
  // Neither a method nor equal events say that the sides belong together.
  bool guessed = false;
};

// Sets each latency series beside its like on the other side, if there is one.
// The result is sorted by key, and points into the arguments.
std::vector<MatchedCell> MatchCells(const LaunchSet& base,
                                    const LaunchSet& head);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_CELLS_H_
