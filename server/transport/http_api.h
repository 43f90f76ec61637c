#ifndef FLEETPROF_SERVER_TRANSPORT_HTTP_API_H_
#define FLEETPROF_SERVER_TRANSPORT_HTTP_API_H_

#include "absl/status/statusor.h"
#include "server/ingest/ingester.h"
#include "server/transport/dispatcher.h"
#include "server/transport/http.h"

// The routes below /api/v1/.
namespace fleetprof {

// Answers an RPC as JSON: one object, one a line for a stream, or the raw
// bytes of a stream of Chunks.
HttpHandler HandleRpc(Dispatcher& dispatcher, const Router::Route& route,
                      const HttpRequest& request, const Caller& caller);

// Stores the body as a run.
absl::StatusOr<HttpHandler> HandlePush(Ingester& ingester,
                                       const HttpRequest& request,
                                       const Caller& caller);

// Stores the runs among the files of a multipart body.
absl::StatusOr<HttpHandler> HandlePushFiles(Ingester& ingester,
                                            ArtifactStore& store,
                                            const HttpRequest& request,
                                            const Caller& caller);

// Answers {"code", "message"} with the HTTP status that suits the code.
void SendJsonError(const HttpRequest& request, const absl::Status& status,
                   HttpResponder& responder);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_HTTP_API_H_
