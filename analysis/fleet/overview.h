#ifndef FLEETPROF_ANALYSIS_FLEET_OVERVIEW_H_
#define FLEETPROF_ANALYSIS_FLEET_OVERVIEW_H_

#include "absl/status/statusor.h"
#include "analysis/fleet/devices.h"
#include "analysis/history/history.h"
#include "analysis/policy/policy.h"
#include "fleetprof/v1/overview.pb.h"

namespace fleetprof {

// The part of an overview that follows from runs alone, and so can be kept.
struct Survey {
  v1::GetOverviewResponse overview;  // Without its devices.
  v1::ListDevicesResponse devices;   // Without their contacts.
};

// The trend that each cell has.
v1::GetTrendRequest OverviewTrend();

// The cells. Runs are not yet counted, nor devices measured.
absl::StatusOr<Survey> SurveyFleet(const History& history, const Policy& policy,
                                   const AliveCheck& alive);

// `selector` is the one that chose the surveyed runs.
v1::GetOverviewResponse CompleteOverview(Survey survey,
                                         const Selector& selector,
                                         const Contacts& contacts,
                                         absl::Time now);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_OVERVIEW_H_
