#ifndef FLEETPROF_SERVER_APP_SERVER_H_
#define FLEETPROF_SERVER_APP_SERVER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/limits.h"
#include "server/admin/retention.h"
#include "server/transport/tls.h"
#include "storage/engines/open.h"

namespace fleetprof {

struct ServerOptions {
  std::string data = "fleetprof-data";
  StoreAddress store;
  bool store_must_exist = false;
  // HOST:PORT. A server with neither takes only admin commands.
  std::string grpc = "127.0.0.1:7470";
  std::string http = "127.0.0.1:7471";
  TlsFiles tls;
  bool insecure = false;  // Allows other networks without TLS and tokens.
  std::vector<std::string> allowed_hosts;
  std::string public_url;  // At which users reach the web page, for links.
  RetentionPolicy retention;
  // One client gets at most half of each of these two.
  int64_t max_connections = 8192;
  uint64_t max_bytes_in_flight = 2 * (kMaxRunBytes + kMaxContextBytes);
  uint64_t cache_bytes = kDefaultCacheBytes;
  double max_rate = 20'000;  // Requests and runs a second for each client.
};

// The whole server. Destroying it finishes the calls in progress.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(ServerOptions options);
  virtual ~Server() = default;

  // With the ports that were chosen.
  virtual std::string grpc_address() const = 0;
  virtual std::string web_address() const = 0;
};

// The socket in a data folder through which its owner is an administrator.
struct AdminSocket {
  static absl::StatusOr<AdminSocket> In(const std::string& data);

  Descriptor folder;
  std::string path;  // Through `folder`, since a socket's path must be short.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_APP_SERVER_H_
