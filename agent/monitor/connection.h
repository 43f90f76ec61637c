#ifndef FLEETPROF_AGENT_MONITOR_CONNECTION_H_
#define FLEETPROF_AGENT_MONITOR_CONNECTION_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/file.h"

namespace fleetprof::monitor {

// A TCP connection to a debug server. Trouble with it is UNAVAILABLE.
class Connection {
 public:
  // `address` is HOST:PORT, or a port on this machine. Messages call the other
  // end `server`.
  static absl::StatusOr<Connection> Open(absl::string_view server,
                                         absl::string_view address);
  Connection(Descriptor socket, std::string name)
      : socket_(std::move(socket)), name_(std::move(name)) {}

  absl::Status Send(absl::string_view bytes);

  // What comes before the next `end`, which is taken too.
  absl::StatusOr<std::string> ReceiveUntil(char end);
  absl::StatusOr<char> ReceiveByte();

  // "the GDB server at 127.0.0.1:3333".
  const std::string& name() const { return name_; }

 private:
  absl::Status ReceiveMore(absl::Time deadline);

  Descriptor socket_;
  std::string name_;
  std::string received_;
};

// A loopback port that nothing listens on just now.
absl::StatusOr<int> FindFreePort();

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_CONNECTION_H_
