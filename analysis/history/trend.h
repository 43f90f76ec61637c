#ifndef FLEETPROF_ANALYSIS_HISTORY_TREND_H_
#define FLEETPROF_ANALYSIS_HISTORY_TREND_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/alive.h"
#include "analysis/history/history.h"
#include "analysis/policy/policy.h"
#include "fleetprof/v1/trend.pb.h"

namespace fleetprof {

inline constexpr uint32_t kMaxTrendPoints = 10'000;

// INVALID_ARGUMENT if a field other than the selection or the policy is out of
// range.
absl::Status ValidateTrendRequest(const v1::GetTrendRequest& request);

// One series of an answer.
struct Trend {
  v1::TrendSeries series;
  // By build: what the Judge says of its latest build against this one.
  std::string previous_build;
  v1::CellComparison latest;
};

// Sorted by model, method and device type. Adds to `warnings`.
absl::StatusOr<std::vector<Trend>> DrawTrends(
    const v1::GetTrendRequest& request, const History& selected,
    const Policy& policy, const AliveCheck& alive,
    std::vector<std::string>* warnings);

// `history` is that of the selected runs, or of the operator that the request
// follows: see operator_history.h. `policy` has the request's margin.
absl::StatusOr<v1::GetTrendResponse> GetTrend(
    const v1::GetTrendRequest& request, const History& history,
    const Policy& policy, const AliveCheck& alive);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_TREND_H_
