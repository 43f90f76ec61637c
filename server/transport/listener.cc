#include "server/transport/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/address.h"
#include "base/log.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr size_t kLocalConnections = 64;
constexpr absl::Duration kSweepInterval = absl::Milliseconds(200);

struct SocketAddress {
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  std::pair<std::string, std::string> HostAndPort() {
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getnameinfo(get(), size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {std::string(absl::StripPrefix(host, "::ffff:")), port};
  }

  sockaddr_storage storage = {};
  socklen_t size = sizeof(storage);
};

ino_t InodeOf(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

void SwitchOn(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof(on));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::OnTcp(
    const std::string& address, size_t max_connections) {
  const size_t colon = address.rfind(':');
  const std::string port = address.substr(colon + 1);
  if (uint32_t number = 0; colon == std::string::npos ||
                           !absl::SimpleAtoi(port, &number) || number > 65535) {
    return Invalid("\"", address, "\" is not HOST:PORT");
  }
  const std::string host(absl::StripSuffix(
      absl::StripPrefix(absl::string_view(address).substr(0, colon), "["),
      "]"));
  const addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.empty() ? nullptr : host.c_str(),
                                    port.c_str(), &hints, &found)) {
    return Invalid(address, ": ", gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> first(found,
                                                             freeaddrinfo);
  Descriptor socket(::socket(first->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  SwitchOn(socket.get(), SOL_SOCKET, SO_REUSEADDR);
  SocketAddress bound;
  if (bind(socket.get(), first->ai_addr, first->ai_addrlen) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0 ||
      getsockname(socket.get(), bound.get(), &bound.size) != 0) {
    return ErrnoStatus("cannot listen on " + address);
  }
  auto listener =
      std::make_unique<Listener>(std::move(socket), max_connections);
  const auto [ip, chosen_port] = bound.HostAndPort();
  listener->on_loopback_ = IsLoopback(ip);
  listener->address_ =
      (absl::StrContains(ip, ':') ? "[" + ip + "]" : ip) + ":" + chosen_port;
  return listener;
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::OnFile(
    const std::string& path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  unlink(path.c_str());
  // The file takes its mode from the socket.
  if (fchmod(socket.get(), S_IRUSR | S_IWUSR) != 0 ||
      bind(socket.get(), reinterpret_cast<sockaddr*>(&address),
           sizeof(address)) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return ErrnoStatus("cannot make the socket for admin commands");
  }
  return std::make_unique<Listener>(std::move(socket), kLocalConnections);
}

Listener::Listener(Descriptor socket, size_t max_connections)
    : socket_(std::move(socket)), places_(max_connections, "connections") {}

// gRPC does not say when it closes a connection. A descriptor that no longer
// has the socket's inode shows it.
bool Listener::Admit(int socket, const std::string& client) {
  connections_.erase(socket);
  Pool::Lease place(places_, client);
  if (!place.Grow(1).ok()) {
    if (absl::Now() - swept_ < kSweepInterval) return false;
    std::erase_if(connections_, [](const auto& entry) {
      return InodeOf(entry.first) != entry.second.inode;
    });
    if (!place.Grow(1).ok()) {
      swept_ = absl::Now();
      LogWarning("too many connections", {{"client", client}});
      return false;
    }
  }
  connections_.emplace(socket, Connection{InodeOf(socket), std::move(place)});
  return true;
}

void Listener::Start(Taker taker) {
  acceptor_ = std::jthread(
      [this, taker = std::move(taker)](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          SocketAddress peer;
          const int socket = accept4(socket_.get(), peer.get(), &peer.size,
                                     SOCK_NONBLOCK | SOCK_CLOEXEC);
          if (socket < 0) {
            if (errno == EMFILE || errno == ENFILE)
              absl::SleepFor(kSweepInterval);
            continue;
          }
          const std::string client = peer.HostAndPort().first;
          if (Admit(socket, client)) {
            SwitchOn(socket, IPPROTO_TCP, TCP_NODELAY);
            taker(socket, client);
          } else {
            close(socket);
          }
        }
      });
}

void Listener::Stop() {
  if (!acceptor_.joinable()) return;
  acceptor_.request_stop();
  shutdown(socket_.get(), SHUT_RDWR);
  acceptor_.join();
}

}  // namespace fleetprof
