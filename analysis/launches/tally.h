#ifndef FLEETPROF_ANALYSIS_LAUNCHES_TALLY_H_
#define FLEETPROF_ANALYSIS_LAUNCHES_TALLY_H_

#include "analysis/launches/launches.h"

namespace fleetprof {

// Adds the tally of some runs to that of others.
inline void AddTally(const LaunchTally& from, LaunchTally* into) {
  for (const auto count :
       {&LaunchTally::runs, &LaunchTally::runs_without_launch_id,
        &LaunchTally::runs_with_assumed_clock,
        &LaunchTally::runs_with_dropped_events,
        &LaunchTally::runs_with_failed_checks, &LaunchTally::failed_blocks,
        &LaunchTally::blocks_with_intermediates}) {
    into->*count += from.*count;
  }
  into->naming_problems.insert(from.naming_problems.begin(),
                               from.naming_problems.end());
}

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_LAUNCHES_TALLY_H_
