#include "server/policy/service.h"

#include "base/log.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

absl::StatusOr<v1::Policy> ReadPolicy(PolicyStore& store) {
  ASSIGN_OR_RETURN(const StoredPolicy stored, store.Policy());
  v1::Policy policy;
  if (stored.revision == 0) return policy;
  policy.set_text(stored.text);
  policy.set_source("the server's");
  *policy.mutable_set_time() = ToTimestamp(stored.set_time);
  return policy;
}

absl::StatusOr<v1::Policy> SetPolicy(PolicyStore& store,
                                     const v1::SetPolicyRequest& request) {
  if (!request.has_policy()) return Invalid("give a `policy`");
  RETURN_IF_ERROR(ParsePolicy(request.policy()).status());
  RETURN_IF_ERROR(store.SetPolicy(request.policy().text()));
  LogInfo("policy set");
  return ReadPolicy(store);
}

}  // namespace

absl::StatusOr<Policy> ServersPolicy(PolicyStore& store) {
  ASSIGN_OR_RETURN(const v1::Policy stored, ReadPolicy(store));
  if (!stored.has_set_time()) return Policy();
  return ParsePolicy(stored);
}

void AddPolicyService(Services& services) {
  PolicyStore& store = services.store;
  services.router.AddUnary<v1::GetPolicyRequest>(
      "Query/GetPolicy", [&store](const v1::GetPolicyRequest&, Call&) {
        return ReadPolicy(store);
      });
  services.router.AddUnary<v1::SetPolicyRequest>(
      "Admin/SetPolicy", [&store](const v1::SetPolicyRequest& request, Call&) {
        return SetPolicy(store, request);
      });
}

}  // namespace fleetprof
