#ifndef FLEETPROF_CLI_ADMIN_CONNECTION_H_
#define FLEETPROF_CLI_ADMIN_CONNECTION_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"
#include "server/app/server.h"

namespace fleetprof {

// How an admin command reaches the store: through a server's address, through
// the socket in its data folder or, if no server is running, by itself.
class AdminConnection {
 public:
  // Adds --data, --store, --blobs and the client's flags. The command owns the
  // result.
  static AdminConnection& AddTo(Command& command, ClientFlags& client);

  // Lets the command make the data folder if there is none.
  void AllowNewStore() { may_create_ = true; }

  template <typename Response>
  absl::StatusOr<Response> Call(const std::string& method,
                                const google::protobuf::Message& request,
                                const std::string& service = "Admin") {
    absl::StatusOr<Open> open = Connect();
    if (!open.ok()) return open.status();
    return open->channel->Call<Response>(service + "/" + method, request);
  }

 private:
  struct Open {
    std::optional<TempFolder> scratch;
    std::unique_ptr<Server> own_server;
    AdminSocket socket;
    std::unique_ptr<Channel> channel;
  };

  absl::StatusOr<Open> Connect() const;

  const ClientFlags* client_ = nullptr;
  std::string data_;
  StoreAddress store_;
  bool may_create_ = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_ADMIN_CONNECTION_H_
