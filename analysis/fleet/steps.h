#ifndef FLEETPROF_ANALYSIS_FLEET_STEPS_H_
#define FLEETPROF_ANALYSIS_FLEET_STEPS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "analysis/stats/difference.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// Points on each side of a step that can count as evidence for it.
inline constexpr size_t kStepWindow = 8;

// The launches of one device in one point.
struct StepSample {
  uint32_t device = 0;  // Devices are numbered from 0.
  Moments logs;         // Of their medians.
};

struct StepOptions {
  double margin = 0;      // As a fraction.
  double resolution = 0;  // The step of the clock, in the values' unit.
  // The length of the whole series, if the points are only its end. The chance
  // of any false step in that many points is at most 5%.
  size_t series_length = 0;
};

// Finds where the level of a series changes by more than the margin, and gives
// each change by the position of the first point at the new level.
//
// Each boundary is tested with 1, 2, 4 and 8 points a side, paired by device as
// in a comparison. The clearest one becomes a step, and no later test reaches
// across it.
std::map<size_t, v1::Change> FindSteps(
    const std::vector<std::vector<StepSample>>& points,
    const StepOptions& options);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_STEPS_H_
