#include "cli/compare/local_policy.h"

#include "analysis/policy/parse.h"
#include "base/status.h"

namespace fleetprof {

absl::StatusOr<Policy> LocalPolicy(v1::CompareRequest request,
                                   const ClientFlags& client) {
  if (!request.has_policy() && client.server_given()) {
    const auto stored = client.Connect()->Call<v1::Policy>(
        "Query/GetPolicy", v1::GetPolicyRequest());
    // A server without that call has no policy.
    if (!stored.ok() && !absl::IsUnimplemented(stored.status())) {
      return absl::Status(
          stored.status().code(),
          absl::StrCat("the server's policy could not be read: ",
                       stored.status().message(),
                       "\nTo judge without it, give --policy FILE, or "
                       "--policy /dev/null for the defaults"));
    }
    if (stored.ok() && stored->has_set_time()) {
      *request.mutable_policy() = *stored;
    }
  }
  Policy policy;
  if (request.has_policy()) {
    ASSIGN_OR_RETURN(policy, ParsePolicy(request.policy()));
  }
  if (request.has_margin()) policy.margin = request.margin();
  policy.deterministic = request.deterministic();
  return policy;
}

}  // namespace fleetprof
