#include "server/transport/http_server.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/log.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kWatchInterval = absl::Milliseconds(100);

}  // namespace

HttpServer::HttpServer(Listener& listener, Dispatcher& dispatcher,
                       std::unique_ptr<HttpRoutes> routes, const Tls& tls)
    : listener_(listener),
      dispatcher_(dispatcher),
      routes_(std::move(routes)),
      loop_(EventLoop::Start(tls, kWatchInterval, [this] {
        const absl::Time now = absl::Now();
        for (HttpConnection* one : connections_) one->AbortIfOverdue(now);
      })) {
  listener_.Start([this](int socket, const std::string& client) {
    Count(1);
    loop_->Post([this, socket, client] { Take(socket, client); });
  });
}

HttpServer::~HttpServer() {
  listener_.Stop();
  const absl::MutexLock lock(
      &mu_, absl::Condition(+[](int64_t* open) { return *open == 0; }, &open_));
}

void HttpServer::Count(int change) {
  const absl::MutexLock lock(&mu_);
  open_ += change;
}

void HttpServer::Take(int socket, const std::string& client) {
  const absl::Cleanup taken = [this] { Count(-1); };
  if (!MakeRoomFor(client)) {
    LogWarning("too many connections", {{"client", client}});
    close(socket);
    return;
  }
  auto* const made =
      new HttpConnection({*loop_, dispatcher_, *routes_}, socket, client);
  Count(1);
  connections_.insert(made);
  const std::shared_ptr<HttpConnection> connection(
      made, [this](HttpConnection* ended) {
        connections_.erase(ended);
        delete ended;
        Count(-1);
      });
  connection->ReadRequest();
}

bool HttpServer::MakeRoomFor(const std::string& client) {
  if (connections_.size() < kMaxHttpConnections / 2) return true;
  const bool has_its_share = std::cmp_greater_equal(
      std::ranges::count(connections_, client, &HttpConnection::client),
      kMaxHttpConnections / 2);
  if (!has_its_share && connections_.size() < kMaxHttpConnections) return true;
  const auto since = [&](const HttpConnection* one) {
    return has_its_share && one->client() != client
               ? absl::InfiniteFuture()
               : one->waiting_since().value_or(absl::InfiniteFuture());
  };
  HttpConnection* const longest =
      *std::ranges::min_element(connections_, {}, since);
  if (since(longest) == absl::InfiniteFuture()) return false;
  connections_.erase(longest);
  longest->Abort();
  return true;
}

}  // namespace fleetprof
