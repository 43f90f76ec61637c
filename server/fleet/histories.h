#ifndef FLEETPROF_SERVER_FLEET_HISTORIES_H_
#define FLEETPROF_SERVER_FLEET_HISTORIES_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "analysis/fleet/devices.h"
#include "analysis/policy/policy.h"
#include "fleetprof/v1/trend.pb.h"
#include "server/fleet/launch_summaries.h"

// How much each fleet answer reads. docs/reference/fleet.md says so too.
namespace fleetprof {

// A trend's selection that names no branch or build has the watched branches,
// and so many of the others that ran last.
inline constexpr size_t kUnwatchedBranchesInATrend = 10;
// A case still runs if its strand had a run this long before the newest.
inline constexpr absl::Duration kStillRunning = absl::Hours(14 * 24);

// The builds that the request's points and their steps need.
absl::StatusOr<History> HistoryOfTrend(LaunchSummaries& summaries,
                                       const v1::GetTrendRequest& request,
                                       const RunFilter& filter,
                                       const Policy& policy,
                                       const AliveCheck& alive);

// The latest builds of the cases that still run, on the watched branches unless
// the selector names others. A time range chooses the cases that ran in it, and
// takes none of their runs away.
absl::StatusOr<History> HistoryOfOverview(LaunchSummaries& summaries,
                                          const RunFilter& filter,
                                          const Policy& policy,
                                          const AliveCheck& alive);

absl::StatusOr<RunCount> CountRuns(Store& store, const RunFilter& filter,
                                   const AliveCheck& alive);

// The cohorts that ran last: `least_runs`, or 30 for each device if that is
// more.
absl::StatusOr<DeviceHistory> HistoryOfDevices(LaunchSummaries& summaries,
                                               const RunFilter& filter,
                                               const AliveCheck& alive,
                                               int64_t least_runs = 30'000);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_HISTORIES_H_
