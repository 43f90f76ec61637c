#ifndef FLEETPROF_ANALYSIS_JUDGE_SITTINGS_H_
#define FLEETPROF_ANALYSIS_JUDGE_SITTINGS_H_

#include "absl/strings/string_view.h"
#include "analysis/judge/lineup.h"

namespace fleetprof {

// The launches that are the best evidence on `metric`. A device's speed drifts,
// so where enough launches of both sides ran close together, those that ran at
// other times are left out.
Lineup NearestInTime(const Lineup& all, absl::string_view metric);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_JUDGE_SITTINGS_H_
