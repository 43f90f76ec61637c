#include "cli/compare/local_policy.h"

#include "analysis/policy/parse.h"
#include "base/status.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

absl::StatusOr<Policy> LocalPolicy(const PolicyFlags& flags,
                                   const ClientFlags& client,
                                   bool has_the_runs) {
  v1::CompareRequest request;
  RETURN_IF_ERROR(flags.FillIn(&request));
  if (!request.has_policy() && (has_the_runs || client.server_given())) {
    const auto stored = client.Connect()->Call<v1::Policy>(
        "Query/GetPolicy", v1::GetPolicyRequest());
    if (!stored.ok()) {
      return absl::Status(
          stored.status().code(),
          absl::StrCat("the server's policy could not be read: ",
                       stored.status().message(),
                       "\nTo judge without it, give --policy FILE, or "
                       "--policy /dev/null for the defaults"));
    }
    if (stored->has_set_time()) {
      *request.mutable_policy() = *stored;
    }
  }
  Policy policy;
  if (request.has_policy()) {
    ASSIGN_OR_RETURN(policy, ParsePolicy(request.policy()));
  }
  if (request.has_margin()) policy.margin = request.margin();
  return policy;
}

}  // namespace fleetprof
