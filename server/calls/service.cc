#include "server/calls/service.h"

#include <string>
#include <utility>

#include "analysis/calls/calls.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {

void AddCallsService(Services& services) {
  RunStore& store = services.store;
  services.router.AddUnary<v1::ListCallsRequest>(
      "Query/ListCalls",
      [&store](const v1::ListCallsRequest& request,
               Call& call) -> absl::StatusOr<v1::ListCallsResponse> {
        ASSIGN_OR_RETURN(const v1::Run run, store.Find(request.id()));
        RETURN_IF_ERROR(RequireRecording(run));
        ASSIGN_OR_RETURN(std::string payload, store.ReadPayload(run.id()));
        // A page fits the 4 MiB that a gRPC client takes by default.
        return ListCalls(
            run, Bytes(std::move(payload)), request,
            {.max_bytes = 3 * kMiB, .alive = [&call] { return call.Alive(); }});
      });
}

}  // namespace fleetprof
