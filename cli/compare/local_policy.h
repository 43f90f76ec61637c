#ifndef FLEETPROF_CLI_COMPARE_LOCAL_POLICY_H_
#define FLEETPROF_CLI_COMPARE_LOCAL_POLICY_H_

#include "absl/status/statusor.h"
#include "analysis/policy/policy.h"
#include "cli/common/policy_flags.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

// The policy for an answer that is made here. That needs no server, but one
// that is named or `has_the_runs` has a say, so it is an error if it cannot be
// asked.
absl::StatusOr<Policy> LocalPolicy(const PolicyFlags& flags,
                                   const ClientFlags& client,
                                   bool has_the_runs = false);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMPARE_LOCAL_POLICY_H_
