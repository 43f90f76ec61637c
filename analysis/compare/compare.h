#ifndef FLEETPROF_ANALYSIS_COMPARE_COMPARE_H_
#define FLEETPROF_ANALYSIS_COMPARE_COMPARE_H_

#include <string>

#include "absl/status/statusor.h"
#include "analysis/alive.h"
#include "analysis/judge/judge.h"
#include "fleetprof/v1/compare.pb.h"

// The whole answer of `fleetprof compare`: the Judge's verdicts, the operators
// to blame, and the words. docs/reference/compare.md gives the method.
namespace fleetprof {

struct CompareOptions {
  bool all_operators = false;  // Also lists operators that did not move.
  bool with_pairs = false;     // Lists each case's pairs of launches.
  // What the summary calls a side whose runs name no build.
  std::string base_name = "the base";
  std::string head_name = "the head";
  AliveCheck alive = absl::OkStatus;
};

// Operators are blamed where both sides' launches have them, so launches
// without give the verdicts alone, at far less cost.
absl::StatusOr<v1::CompareResponse> Compare(const Side& base, const Side& head,
                                            const Policy& policy,
                                            const CompareOptions& options = {});

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_COMPARE_H_
