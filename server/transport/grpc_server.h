#ifndef FLEETPROF_SERVER_TRANSPORT_GRPC_SERVER_H_
#define FLEETPROF_SERVER_TRANSPORT_GRPC_SERVER_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "server/transport/dispatcher.h"
#include "server/transport/listener.h"
#include "server/transport/tls.h"

namespace fleetprof {

// Serves every route over gRPC, with health and reflection. Destroying it waits
// for the calls in progress, so stop the dispatcher first.
class GrpcServer {
 public:
  struct Options {
    Listener* network = nullptr;  // Either may be null.
    Listener* local_admin = nullptr;
    Tls tls;
    std::function<bool()> ready;
  };

  // The dispatcher and the listeners must outlive the server.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(
      Dispatcher& dispatcher, Options options);
  virtual ~GrpcServer() = default;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_GRPC_SERVER_H_
