#ifndef FLEETPROF_SERVER_TRANSPORT_HTTP_API_H_
#define FLEETPROF_SERVER_TRANSPORT_HTTP_API_H_

#include <httplib.h>

#include <string>

#include "absl/status/status.h"
#include "server/ingest/ingester.h"
#include "server/transport/dispatcher.h"
#include "server/transport/http_socket.h"

// The routes below /api/v1/.
namespace fleetprof {

// One request and its response.
struct HttpExchange {
  const httplib::Request& request;
  httplib::Response& response;
  const httplib::ContentReader* body;  // Null for GET.
  const HttpSocket& socket;
  Credentials credentials;
};

// Answers an RPC as JSON: one object, one a line for a stream, or the raw
// bytes of a stream of Chunks.
absl::Status ServeQuery(Dispatcher& dispatcher, const Router::Route& route,
                        const HttpExchange& exchange);

// Stores the body as a run.
absl::Status ServePush(Dispatcher& dispatcher, Ingester& ingester,
                       const HttpExchange& exchange);

// Stores the runs among the files of a multipart body.
absl::Status ServePushFiles(Dispatcher& dispatcher, Ingester& ingester,
                            ArtifactStore& store, const HttpExchange& exchange);

// Answers {"code", "message"} with the HTTP status that suits the code.
void SetError(const absl::Status& status, httplib::Response& response);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_HTTP_API_H_
