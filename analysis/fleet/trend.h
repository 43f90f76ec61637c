#ifndef FLEETPROF_ANALYSIS_FLEET_TREND_H_
#define FLEETPROF_ANALYSIS_FLEET_TREND_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/fleet/history.h"
#include "fleetprof/v1/trend.pb.h"

namespace fleetprof {

inline constexpr uint32_t kMaxTrendPoints = 10'000;

// INVALID_ARGUMENT if a field other than the selection is out of range.
absl::Status ValidateTrendRequest(const v1::GetTrendRequest& request);

// One series of an answer. By build, it has the launches behind its last two
// points that have any, which point into the History.
struct Trend {
  v1::TrendSeries series;
  std::optional<LinePart> latest;
  std::optional<LinePart> previous;
};

// Sorted by model, method and device type. Adds to `warnings`.
absl::StatusOr<std::vector<Trend>> DrawTrends(
    const v1::GetTrendRequest& request, const History& history,
    const AliveCheck& alive, std::vector<std::string>* warnings);

// `history` is that of the selected runs, or of the operator that the request
// follows: see operator_history.h.
absl::StatusOr<v1::GetTrendResponse> GetTrend(
    const v1::GetTrendRequest& request, const History& history,
    const AliveCheck& alive);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_TREND_H_
