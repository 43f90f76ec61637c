#ifndef FLEETPROF_ANALYSIS_POLICY_PARSE_H_
#define FLEETPROF_ANALYSIS_POLICY_PARSE_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "analysis/policy/policy.h"
#include "fleetprof/v1/policy.pb.h"

namespace fleetprof {

// Of [[case]] and [[accept]] together.
inline constexpr size_t kMaxPolicyEntries = 2'000;

// INVALID_ARGUMENT, with the source and the line, for an unknown key, a unit
// that does not fit or a bad selector.
absl::StatusOr<Policy> ParsePolicy(const v1::Policy& file);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_POLICY_PARSE_H_
