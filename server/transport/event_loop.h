#ifndef FLEETPROF_SERVER_TRANSPORT_EVENT_LOOP_H_
#define FLEETPROF_SERVER_TRANSPORT_EVENT_LOOP_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "server/transport/tls.h"

namespace fleetprof {

// A connection, plain or TLS. Call it on its loop's thread, which also runs the
// callbacks, and keep it alive until they have run.
class Socket {
 public:
  virtual ~Socket() = default;

  // Gives no bytes once the connection has ended.
  virtual void Read(std::function<void(absl::string_view)> done) = 0;
  virtual void Write(std::string bytes, std::function<void(bool ok)> done) = 0;

  virtual void EndWriting() = 0;
  // Makes pending and later reads and writes fail.
  virtual void Abort() = 0;

  // Safe from any thread.
  virtual bool PeerHasGone() const = 0;
};

// One thread that waits for many sockets.
class EventLoop {
 public:
  // `tick` is called on its thread at each `interval`.
  static std::unique_ptr<EventLoop> Start(const Tls& tls,
                                          absl::Duration interval,
                                          std::function<void()> tick);

  // No socket may be left.
  virtual ~EventLoop() = default;

  // Safe from any thread.
  virtual void Post(std::function<void()> task) = 0;

  virtual std::unique_ptr<Socket> Adopt(int socket) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_EVENT_LOOP_H_
