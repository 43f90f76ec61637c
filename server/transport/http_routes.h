#ifndef FLEETPROF_SERVER_TRANSPORT_HTTP_ROUTES_H_
#define FLEETPROF_SERVER_TRANSPORT_HTTP_ROUTES_H_

#include <memory>
#include <string>
#include <vector>

#include "server/ingest/ingester.h"
#include "server/services.h"
#include "server/transport/dispatcher.h"
#include "server/transport/http.h"

namespace fleetprof {

// What is given by reference must outlive the routes.
struct HttpRouteOptions {
  Dispatcher& dispatcher;
  Services& services;
  Ingester& ingester;
  bool on_loopback = true;
  // Names besides localhost under which a server on loopback is reached.
  std::vector<std::string> allowed_hosts;
};

// The page, /metrics, the probes and /api/v1/.
std::unique_ptr<HttpRoutes> NewHttpRoutes(HttpRouteOptions options);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_HTTP_ROUTES_H_
