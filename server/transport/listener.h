#ifndef FLEETPROF_SERVER_TRANSPORT_LISTENER_H_
#define FLEETPROF_SERVER_TRANSPORT_LISTENER_H_

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "server/access/quotas.h"

namespace fleetprof {

// A listening socket that bounds its open connections, in all and for each
// client. One past the bound is closed at once.
class Listener {
 public:
  // Takes a non-blocking socket, which it must close, and the client's address.
  using Taker = std::function<void(int socket, const std::string& client)>;

  // `address` is HOST:PORT. Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<Listener>> OnTcp(
      const std::string& address, size_t max_connections);
  // A socket in the file system that only its owner can use.
  static absl::StatusOr<std::unique_ptr<Listener>> OnFile(
      const std::string& path);

  Listener(Descriptor socket, size_t max_connections);
  ~Listener() { Stop(); }

  void Start(Taker taker);
  // After it the taker is not called again.
  void Stop();

  int socket() const { return socket_.get(); }
  const std::string& address() const { return address_; }
  bool on_loopback() const { return on_loopback_; }

 private:
  struct Connection {
    ino_t inode;
    Pool::Lease place;
  };

  bool Admit(int socket, const std::string& client);

  Descriptor socket_;
  std::string address_;
  bool on_loopback_ = true;
  Pool places_;
  std::map<int, Connection> connections_;
  absl::Time swept_;
  std::jthread acceptor_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_LISTENER_H_
