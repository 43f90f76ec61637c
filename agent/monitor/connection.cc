#include "agent/monitor/connection.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof::monitor {
namespace {

constexpr absl::Duration kAnswerTimeout = absl::Seconds(5);
constexpr size_t kMaxAnswerBytes = kMiB;

absl::Status Trouble(absl::string_view subject) {
  return absl::UnavailableError(ErrnoStatus(subject).message());
}

// The host and the port.
absl::StatusOr<std::pair<std::string, std::string>> SplitAddress(
    absl::string_view address) {
  const size_t colon = address.rfind(':');
  const absl::string_view port = address.substr(colon + 1);
  absl::string_view host =
      colon == address.npos ? "" : address.substr(0, colon);
  host = absl::StripSuffix(absl::StripPrefix(host, "["), "]");
  int number = 0;
  if (!absl::SimpleAtoi(port, &number) || number < 1 || number > 65535) {
    return Invalid("\"", address, "\" is not HOST:PORT or a port");
  }
  return std::pair(std::string(host.empty() ? "127.0.0.1" : host),
                   absl::StrCat(number));
}

}  // namespace

absl::StatusOr<Connection> Connection::Open(absl::string_view server,
                                            absl::string_view address) {
  ASSIGN_OR_RETURN(const auto parts, SplitAddress(address));
  const auto& [host, port] = parts;
  const std::string name = absl::StrCat(server, " at ", host, ":", port);
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found);
      error != 0) {
    return absl::UnavailableError(name + ": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> all(found, freeaddrinfo);
  absl::Status failure;
  for (; found != nullptr; found = found->ai_next) {
    Descriptor socket(
        ::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval timeout = absl::ToTimeval(kAnswerTimeout);
    const int on = 1;
    setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout,
               sizeof(timeout));
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    if (connect(socket.get(), found->ai_addr, found->ai_addrlen) == 0) {
      return Connection(std::move(socket), name);
    }
    if (errno == EINPROGRESS) errno = ETIMEDOUT;
    failure = Trouble("cannot connect to " + name);
  }
  return failure;
}

absl::Status Connection::Send(absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return Trouble(name_);
    if (sent > 0) bytes.remove_prefix(sent);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Connection::ReceiveUntil(char end) {
  const absl::Time deadline = absl::Now() + kAnswerTimeout;
  size_t at = 0;
  for (size_t seen = 0; (at = received_.find(end, seen)) == received_.npos;) {
    seen = received_.size();
    RETURN_IF_ERROR(ReceiveMore(deadline));
  }
  std::string text = received_.substr(0, at);
  received_.erase(0, at + 1);
  return text;
}

absl::StatusOr<char> Connection::ReceiveByte() {
  const absl::Time deadline = absl::Now() + kAnswerTimeout;
  while (received_.empty()) RETURN_IF_ERROR(ReceiveMore(deadline));
  const char byte = received_.front();
  received_.erase(0, 1);
  return byte;
}

absl::Status Connection::ReceiveMore(absl::Time deadline) {
  pollfd readable = {.fd = socket_.get(), .events = POLLIN};
  const auto left =
      static_cast<int>(absl::ToInt64Milliseconds(deadline - absl::Now()));
  const int ready = left > 0 ? poll(&readable, 1, left) : 0;
  if (ready < 0) return errno == EINTR ? absl::OkStatus() : Trouble(name_);
  if (ready == 0 || received_.size() > kMaxAnswerBytes) {
    return absl::UnavailableError(
        name_ + " gives no answer; check that the port is the right one");
  }
  // A server that sends an answer in two pieces holds back the second until
  // the first is acknowledged, which would otherwise take 40 ms.
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof(on));
  std::array<char, 16 * kKiB> buffer;
  const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (size < 0) return Trouble(name_);
  if (size == 0)
    return absl::UnavailableError(name_ + " closed the connection");
  received_.append(buffer.data(), size);
  return absl::OkStatus();
}

absl::StatusOr<int> FindFreePort() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = {.sin_family = AF_INET,
                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  if (probe.get() < 0 || bind(probe.get(), generic, size) != 0 ||
      getsockname(probe.get(), generic, &size) != 0) {
    return ErrnoStatus("finding a free port");
  }
  return ntohs(address.sin_port);
}

}  // namespace fleetprof::monitor
