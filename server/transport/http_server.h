#ifndef FLEETPROF_SERVER_TRANSPORT_HTTP_SERVER_H_
#define FLEETPROF_SERVER_TRANSPORT_HTTP_SERVER_H_

#include <memory>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "server/transport/http_connection.h"
#include "server/transport/listener.h"

namespace fleetprof {

// One client gets at most half of them.
inline constexpr size_t kMaxHttpConnections = 1024;

// Serves HTTP with one thread for all connections. At the limit, a new one
// takes the place of the one that has waited longest for its client, so idle
// and slow ones keep nobody out. Destroying it waits for the requests in
// progress, so stop the dispatcher first.
class HttpServer {
 public:
  // The listener and the dispatcher must outlive the server.
  HttpServer(Listener& listener, Dispatcher& dispatcher,
             std::unique_ptr<HttpRoutes> routes, const Tls& tls);
  ~HttpServer();

 private:
  // These run on the loop's thread.
  void Take(int socket, const std::string& client);
  bool MakeRoomFor(const std::string& client);

  void Count(int change) ABSL_LOCKS_EXCLUDED(mu_);

  Listener& listener_;
  Dispatcher& dispatcher_;
  const std::unique_ptr<HttpRoutes> routes_;
  absl::flat_hash_set<HttpConnection*> connections_;  // Not those put out.
  absl::Mutex mu_;
  int64_t open_ ABSL_GUARDED_BY(mu_) = 0;
  const std::unique_ptr<EventLoop> loop_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_HTTP_SERVER_H_
