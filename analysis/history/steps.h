#ifndef FLEETPROF_ANALYSIS_HISTORY_STEPS_H_
#define FLEETPROF_ANALYSIS_HISTORY_STEPS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "analysis/policy/policy.h"
#include "analysis/stats/difference.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// Points on each side of a step that can count as evidence for it.
inline constexpr size_t kStepWindow = 8;

struct StepPoint {
  struct Device {
    uint32_t number = 0;  // From 0.
    Moments logs;         // Of its launches' values.
  };

  std::vector<Device> devices;
  Rule rule;  // For a step to this point.
};

struct StepOptions {
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  double tick = 0;     // The step of the clock, in `unit`.
  bool exact = false;  // The samples have no noise.
  // The length of the whole series, if the points are only its end. The chance
  // of any false step in that many points is at most 5%.
  size_t series_length = 0;
};

// Finds where the level of a series changes by more than the margin, and gives
// each change by the position of the first point at the new level.
//
// The Judge's test is made at each boundary with 1, 2, 4 and 8 points a side.
// The clearest one becomes a step, and no later test reaches across it.
std::map<size_t, v1::Change> FindSteps(const std::vector<StepPoint>& points,
                                       const StepOptions& options);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_STEPS_H_
