#ifndef FLEETPROF_CLI_COMPARE_LOCAL_POLICY_H_
#define FLEETPROF_CLI_COMPARE_LOCAL_POLICY_H_

#include "absl/status/statusor.h"
#include "analysis/policy/policy.h"
#include "fleetprof/v1/compare.pb.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

// The policy for a comparison that is made here. That needs no server, but one
// that is named has a say, so it is an error if it cannot be asked.
absl::StatusOr<Policy> LocalPolicy(v1::CompareRequest request,
                                   const ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMPARE_LOCAL_POLICY_H_
