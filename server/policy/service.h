#ifndef FLEETPROF_SERVER_POLICY_SERVICE_H_
#define FLEETPROF_SERVER_POLICY_SERVICE_H_

#include "absl/status/statusor.h"
#include "analysis/policy/parse.h"
#include "base/status.h"
#include "server/services.h"

namespace fleetprof {

// Query/GetPolicy and Admin/SetPolicy.
void AddPolicyService(Services& services);

// The stored policy, or the defaults if none was set.
absl::StatusOr<Policy> ServersPolicy(PolicyStore& store);

// The request's own policy, or else the server's, with the request's margin if
// it can have one.
template <typename Request>
absl::StatusOr<Policy> PolicyFor(const Request& request, PolicyStore& store) {
  ASSIGN_OR_RETURN(Policy policy, request.has_policy()
                                      ? ParsePolicy(request.policy())
                                      : ServersPolicy(store));
  if constexpr (requires { request.margin(); }) {
    RETURN_IF_ERROR(ValidateMargin(request.margin()));
    if (request.has_margin()) policy.margin = request.margin();
  }
  return policy;
}

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_POLICY_SERVICE_H_
