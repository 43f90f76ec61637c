#ifndef FLEETPROF_ANALYSIS_COMPARE_COMPARE_H_
#define FLEETPROF_ANALYSIS_COMPARE_COMPARE_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "analysis/launches/launches.h"
#include "fleetprof/v1/compare.pb.h"

// Whether one set of launches is slower than another. docs/compare.md gives the
// method.
//
//   ASSIGN_OR_RETURN(LaunchSet base, CollectLaunches(base_runs));
//   ASSIGN_OR_RETURN(LaunchSet head, CollectLaunches(head_runs));
//   ASSIGN_OR_RETURN(v1::CompareResponse answer, Compare(base, head));
namespace fleetprof {

inline constexpr double kDefaultMargin = 0.03;

struct CompareOptions {
  double margin = kDefaultMargin;  // From 0 up to, but not including, 1.
  bool deterministic = false;      // Takes every launch as exact.
  bool all_operators = false;      // Also lists operators that did not move.
  // If set, it is asked between steps, and a failure ends the work.
  std::function<absl::Status()> alive;
};

// INVALID_ARGUMENT unless CompareOptions can have this margin.
absl::Status ValidateMargin(double margin);

// Operators are blamed where both sides' samples have them, so samples without
// give the headline alone, at far less cost.
absl::StatusOr<v1::CompareResponse> Compare(const LaunchSet& base,
                                            const LaunchSet& head,
                                            const CompareOptions& options = {});

// Splits launches at random, always with the same seed, and compares the
// halves.
absl::StatusOr<v1::MeasureNoiseResponse> MeasureNoise(
    const LaunchSet& launches, const CompareOptions& options = {});

// "regressed", "improved", "unchanged", "inconclusive" or "no data".
std::string VerdictName(v1::Verdict verdict);

// A fraction with its sign: "+11.0%".
std::string FormatChange(double change);

// As a user would type it: "3%".
std::string FormatMargin(double margin);

// "mv2 forward on pixel8", without the parts that are unknown.
std::string NameOfCell(const std::string& model, const std::string& method,
                       const std::string& device_type);

// What an inconclusive cell needs: "about 12 more launches a side".
std::string FormatLaunchesNeeded(const v1::CellComparison& cell);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_COMPARE_H_
