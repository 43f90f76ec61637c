#include "server/transport/http_socket.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/limits.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxHeaderBytes = 64 * kKiB;
// The library matches this header with std::regex before it shows us the
// request, and that takes stack for each character.
constexpr size_t kMaxRangeHeaderBytes = 256;
constexpr absl::Duration kHeaderTimeout = absl::Seconds(30);
constexpr absl::Duration kLinger = absl::Seconds(2);
constexpr int kPollMs = 100;

}  // namespace

HttpSocket::HttpSocket(Descriptor socket, const Tls& tls,
                       const Dispatcher& dispatcher)
    : socket_(std::move(socket)),
      dispatcher_(dispatcher),
      tls_(tls.enabled() ? SSL_new(tls.context.get()) : nullptr, SSL_free) {
  if (tls_ == nullptr) return;
  SSL_set_fd(tls_.get(), socket_.get());
  SSL_set_accept_state(tls_.get());
}

// Closing with a refused body unread would reset the connection, and the client
// would never see why.
HttpSocket::~HttpSocket() {
  if (tls_ != nullptr) SSL_shutdown(tls_.get());
  tls_.reset();
  shutdown(socket_.get(), SHUT_WR);
  deadline_ = absl::Now() + kLinger;
  while (absl::Now() < deadline_ && Fill()) {
  }
}

bool HttpSocket::AwaitRequest() {
  deadline_ = absl::Now() + kHeaderTimeout;
  line_bytes_ = 0;
  header_.emplace();
  return !unread_.empty() || Fill();
}

void HttpSocket::HeadersDone() {
  deadline_ = absl::InfiniteFuture();
  header_.reset();
}

bool HttpSocket::AdmitHeaderByte(char byte) {
  header_->push_back(byte);
  if (header_->size() > kMaxRangeHeaderBytes &&
      absl::StartsWithIgnoreCase(*header_, "Range:")) {
    return false;
  }
  if (byte == '\n') header_->clear();
  return true;
}

bool HttpSocket::ClientHasGone() const {
  pollfd watched = {.fd = socket_.get(), .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

bool HttpSocket::AwaitRetry(ssize_t result, int16_t events) {
  if (tls_ != nullptr) {
    const int error = SSL_get_error(tls_.get(), static_cast<int>(result));
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
      return false;
    }
    events = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
  } else if (result == 0 || (errno != EAGAIN && errno != EINTR)) {
    return false;
  }
  const absl::Time limit = std::min(deadline_, absl::Now() + kStallTimeout);
  pollfd watched = {.fd = socket_.get(), .events = events};
  while (absl::Now() < limit) {
    if (poll(&watched, 1, kPollMs) > 0) return true;
    if (!dispatcher_.Running().ok()) break;
  }
  return false;
}

bool HttpSocket::Fill() {
  ssize_t got = 0;
  do {
    got = tls_ != nullptr
              ? SSL_read(tls_.get(), buffer_.data(),
                         static_cast<int>(buffer_.size()))
              : recv(socket_.get(), buffer_.data(), buffer_.size(), 0);
  } while (got <= 0 && AwaitRetry(got, POLLIN));
  unread_ = {buffer_.data(), static_cast<size_t>(std::max<ssize_t>(got, 0))};
  return got > 0;
}

ssize_t HttpSocket::read(char* data, size_t size) {
  // The library reads lines byte by byte, and bodies in larger pieces.
  line_bytes_ = size == 1 ? line_bytes_ + 1 : 0;
  if (line_bytes_ > kMaxHeaderBytes || (unread_.empty() && !Fill())) return -1;
  size = unread_.copy(data, size);
  unread_.remove_prefix(size);
  for (size_t i = 0; header_.has_value() && i < size; ++i) {
    if (!AdmitHeaderByte(data[i])) return -1;
  }
  return static_cast<ssize_t>(size);
}

ssize_t HttpSocket::write(const char* data, size_t size) {
  size = std::min(size, kChunkBytes);
  ssize_t sent = 0;
  do {
    sent = tls_ != nullptr ? SSL_write(tls_.get(), data, static_cast<int>(size))
                           : send(socket_.get(), data, size, MSG_NOSIGNAL);
  } while (sent <= 0 && AwaitRetry(sent, POLLOUT));
  return sent > 0 ? sent : -1;
}

}  // namespace fleetprof
