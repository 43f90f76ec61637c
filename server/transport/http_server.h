#ifndef FLEETPROF_SERVER_TRANSPORT_HTTP_SERVER_H_
#define FLEETPROF_SERVER_TRANSPORT_HTTP_SERVER_H_

#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/ingest/ingester.h"
#include "server/services.h"
#include "server/transport/dispatcher.h"
#include "server/transport/listener.h"
#include "server/transport/tls.h"

namespace fleetprof {

// Serves the page, /metrics, the probes and /api/v1/, with a thread for each
// connection. Destroying it waits for them, so stop the dispatcher first.
class HttpServer {
 public:
  // What is given by reference must outlive the server.
  struct Options {
    Listener& listener;
    Dispatcher& dispatcher;
    Services& services;
    Ingester& ingester;
    Tls tls;
    // Names besides localhost under which a server on loopback is reached.
    std::vector<std::string> allowed_hosts;
  };

  explicit HttpServer(Options options);
  ~HttpServer();

 private:
  void Take(int socket, const std::string& client) ABSL_LOCKS_EXCLUDED(mu_);

  const Options options_;
  absl::Mutex mu_;
  size_t connections_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_HTTP_SERVER_H_
