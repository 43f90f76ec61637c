#ifndef FLEETPROF_AGENT_FARM_LAUNCH_METRICS_H_
#define FLEETPROF_AGENT_FARM_LAUNCH_METRICS_H_

#include <set>
#include <string>
#include <vector>

#include "agent/farm/execution.h"
#include "schema/source/submission.h"

namespace fleetprof {

// A run of a launch, and what is known of its payload.
struct GatheredRun {
  Submission submission;
  bool readable = true;
  std::set<std::string> metrics;  // Those that the payload reports.
};

// Puts what was measured from outside into the context of one of the runs. A
// launch never gets two unlike readings: a program knows its memory best, and a
// counter the energy.
void AddLaunchMetrics(const ExecutionResult& measured,
                      std::vector<GatheredRun>* runs);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_LAUNCH_METRICS_H_
