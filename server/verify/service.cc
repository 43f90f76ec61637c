#include "server/verify/service.h"

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "analysis/verify/fleet_check.h"
#include "analysis/verify/verify.h"
#include "base/status.h"
#include "server/verify/check_counter.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

absl::StatusOr<v1::VerifyResponse> VerifySelection(
    Store& store, const v1::VerifyRequest& request, Call& call) {
  if (!request.against().empty()) return Invalid("`against` needs an `id`");
  ASSIGN_OR_RETURN(const RunFilter filter,
                   FilterOf(store, request.selection()));
  ASSIGN_OR_RETURN(FleetCheck check, FleetCheck::Create(request));
  RETURN_IF_ERROR(VisitBetweenReads(store, filter, [&](const v1::Run& run) {
    RETURN_IF_ERROR(call.Alive());
    return check.Add(run, [&store](const std::string& id) {
      return LoadStoredRun(store, id);
    });
  }));
  v1::VerifyResponse answer = std::move(check).Finish();
  if (answer.devices().empty())
    answer.set_summary(ExplainNoMatch(store, filter));
  return answer;
}

absl::StatusOr<v1::VerifyResponse> Verify(Store& store,
                                          const v1::VerifyRequest& request,
                                          Call& call) {
  if (request.id().empty()) return VerifySelection(store, request, call);
  ASSIGN_OR_RETURN(const LoadedRun loaded, FindAndLoadRun(store, request.id()));
  RETURN_IF_ERROR(call.Alive());
  const std::string subject = "run " + loaded.run.id();
  if (request.against().empty()) {
    return About(subject, VerifyAgainstBundle(loaded, request));
  }
  ASSIGN_OR_RETURN(const LoadedRun reference,
                   FindAndLoadRun(store, request.against()));
  RETURN_IF_ERROR(call.Alive());
  return About(subject, VerifyAgainstRun(loaded, reference, request));
}

}  // namespace

void AddVerifyService(Services& services) {
  Store& store = services.store;
  services.router.AddUnary<v1::VerifyRequest>(
      "Query/Verify", [&store](const v1::VerifyRequest& request, Call& call) {
        return Verify(store, request, call);
      });
  const auto counter = CheckCounter::Of(services);
  services.observers.emplace_back(
      [counter](const LoadedRun& loaded,
                const RunSamples& samples) -> std::function<void()> {
        const auto check = static_cast<v1::Outcome::Check>(samples.check());
        if (check == v1::Outcome::CHECK_UNSPECIFIED) return nullptr;
        return [counter, labels = loaded.run.labels(), check] {
          counter->Count(labels, check);
        };
      });
}

}  // namespace fleetprof
