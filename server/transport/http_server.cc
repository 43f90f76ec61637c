#include "server/transport/http_server.h"

#include <httplib.h>

#include <algorithm>
#include <array>
#include <exception>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/address.h"
#include "base/log.h"
#include "server/metrics/server_metrics.h"
#include "server/transport/http_api.h"
#include "server/transport/http_socket.h"
#include "server/web/assets.h"

namespace fleetprof {
namespace {

constexpr char kContentSecurityPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'";

// Those that the page calls. The others are for gRPC alone.
constexpr std::array<absl::string_view, 2> kAdminMethods = {"AcceptRegression",
                                                            "RetireDevices"};

// A site can point its own name at 127.0.0.1, but cannot change what the
// browser then sends as the host.
absl::Status CheckHost(const HttpServer::Options& options,
                       const httplib::Request& request) {
  const bool on_loopback = options.listener.on_loopback();
  if (!on_loopback && options.allowed_hosts.empty()) return absl::OkStatus();
  const std::string host = HostOf(request.get_header_value("Host"));
  if (host.empty() || IsLoopback(host) || (!on_loopback && IsIpAddress(host)) ||
      std::ranges::any_of(options.allowed_hosts, [&](const auto& allowed) {
        return absl::EqualsIgnoreCase(allowed, host);
      })) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError("the server does not answer to the name " +
                                     host + "; --allow-host permits it");
}

absl::Status CheckOrigin(const httplib::Request& request) {
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  const std::string origin = request.get_header_value("Origin");
  const bool own =
      site.empty() ? origin.empty() ||
                         absl::EndsWithIgnoreCase(
                             origin, "://" + request.get_header_value("Host"))
                   : site == "same-origin" || site == "none";
  return own ? absl::OkStatus()
             : absl::PermissionDeniedError(
                   "the request comes from another site");
}

// Uses the library to parse and answer the requests of one connection.
class Connection : private httplib::Server {
 public:
  Connection(const HttpServer::Options& options, Descriptor socket,
             std::string client)
      : options_(options),
        socket_(std::move(socket), options.tls, options.dispatcher),
        client_(std::move(client)) {
    svr_sock_ = socket_.socket();  // The library streams only while it has one.
    set_default_headers({{"Content-Security-Policy", kContentSecurityPolicy},
                         {"X-Content-Type-Options", "nosniff"},
                         {"Referrer-Policy", "same-origin"},
                         {"Cache-Control", "no-store"}});
    set_pre_routing_handler([this](const auto& request, auto& response) {
      if (request.method == "POST" && request.path.size() < kMaxPostPath) {
        return HandlerResponse::Unhandled;
      }
      Answer(request, response, nullptr);
      return HandlerResponse::Handled;
    });
    // A dot would not match a line break. The library would then read the body
    // by itself, of any size and with more patterns.
    Post(R"([\s\S]*)",
         [this](const httplib::Request& request, httplib::Response& response,
                const httplib::ContentReader& body) {
           Answer(request, response, &body);
         });
  }

  void Serve() {
    bool closed = false;
    bool reusable = true;
    while (reusable && !closed && socket_.AwaitRequest()) {
      reusable = false;
      if (!process_request(socket_, false, closed,
                           [&](httplib::Request& request) {
                             socket_.HeadersDone();
                             reusable = Prepare(request);
                           })) {
        break;
      }
    }
  }

 private:
  // Keeps long paths from the library's recursive pattern matching.
  static constexpr size_t kMaxPostPath = 256;

  // Says whether the connection can take another request after this one. A
  // body might be left unread, so one with a body cannot.
  static bool Prepare(httplib::Request& request) {
    request.ranges.clear();
    // The library would prefer Brotli, at a level that takes seconds.
    const bool gzip =
        absl::StrContains(request.get_header_value("Accept-Encoding"), "gzip");
    request.headers.erase("Accept-Encoding");
    if (gzip) request.set_header("Accept-Encoding", "gzip");
    if (!request.has_header("Content-Length") &&
        !request.has_header("Transfer-Encoding")) {
      request.set_header("Content-Length", "0");
      return true;
    }
    request.headers.erase("Connection");
    request.set_header("Connection", "close");
    return false;
  }

  void Answer(const httplib::Request& request, httplib::Response& response,
              const httplib::ContentReader* body) {
    authorization_ = request.get_header_value("Authorization");
    response.status = 200;
    const absl::Status status =
        Route({request, response, body, socket_, {client_, authorization_}});
    if (!status.ok()) SetError(status, response);
    // The page has its own form for a token, and wants no password dialog.
    if (request.has_header("X-Requested-With")) {
      response.headers.erase("WWW-Authenticate");
    }
  }

  absl::Status Route(const HttpExchange& exchange) {
    const httplib::Request& request = exchange.request;
    RETURN_IF_ERROR(CheckHost(options_, request));
    if (exchange.body != nullptr) {
      RETURN_IF_ERROR(CheckOrigin(request));
      if (request.is_multipart_form_data() &&
          request.path != "/api/v1/push-files") {
        return Invalid(
            "send the file itself, as with curl --data-binary @FILE");
      }
    } else if (request.method != "GET" && request.method != "HEAD") {
      return absl::UnimplementedError("only GET and POST are served");
    }
    Dispatcher& dispatcher = options_.dispatcher;
    absl::string_view name = request.path;
    if (!absl::ConsumePrefix(&name, "/api/v1/")) return ServeFile(exchange);
    if (name == "push")
      return ServePush(dispatcher, options_.ingester, exchange);
    if (name == "push-files") {
      return ServePushFiles(dispatcher, options_.ingester,
                            options_.services.store, exchange);
    }
    const bool changes = std::ranges::count(kAdminMethods, name) > 0;
    if (changes && exchange.body == nullptr) {
      return absl::UnimplementedError(absl::StrCat(name, " takes a POST"));
    }
    const auto& routes = dispatcher.router().routes();
    const auto route =
        routes.find(absl::StrCat(changes ? "Admin/" : "Query/", name));
    if (route == routes.end()) {
      return absl::NotFoundError(
          absl::StrCat("there is no query named ", name));
    }
    return ServeQuery(dispatcher, route->second, exchange);
  }

  absl::Status ServeFile(const HttpExchange& exchange) {
    const std::string& path = exchange.request.path;
    httplib::Response& response = exchange.response;
    if (path == "/readyz") {
      RETURN_IF_ERROR(options_.dispatcher.Running());
      // The cause is in the log: this route needs no token.
      if (!options_.services.store.Health().ok()) {
        return absl::UnavailableError("the store cannot be written");
      }
    }
    if (path == "/readyz" || path == "/healthz") {
      response.set_content("ok\n", "text/plain");
      return absl::OkStatus();
    }
    if (path == "/metrics") {
      RETURN_IF_ERROR(options_.dispatcher.gate()
                          .Admit(exchange.credentials, v1::Token::ROLE_READ)
                          .status());
      response.set_content(Scrape(options_.services),
                           "text/plain; version=0.0.4; charset=utf-8");
      return absl::OkStatus();
    }
    // The page holds no data, and is what asks for a token.
    for (const WebAsset& asset : WebAssets()) {
      if (asset.path != (path == "/" ? "/index.html" : path)) continue;
      response.set_content(asset.body.data(), asset.body.size(),
                           std::string(asset.content_type));
      return absl::OkStatus();
    }
    return absl::NotFoundError("there is nothing at " + path);
  }

  const HttpServer::Options& options_;
  HttpSocket socket_;
  const std::string client_;
  std::string authorization_;
};

}  // namespace

HttpServer::HttpServer(Options options) : options_(std::move(options)) {
  options_.listener.Start(
      [this](int socket, const std::string& client) { Take(socket, client); });
}

HttpServer::~HttpServer() {
  options_.listener.Stop();
  const absl::MutexLock lock(
      &mu_,
      absl::Condition(+[](size_t* open) { return *open == 0; }, &connections_));
}

void HttpServer::Take(int socket, const std::string& client) {
  auto serve = [this, owned = Descriptor(socket), client]() mutable {
    try {
      Connection(options_, std::move(owned), client).Serve();
    } catch (const std::exception& error) {
      LogWarning("a connection failed", {{"reason", error.what()}});
    }
    const absl::MutexLock lock(&mu_);
    --connections_;
  };
  const absl::MutexLock lock(&mu_);
  try {
    std::thread(std::move(serve)).detach();
    ++connections_;
  } catch (const std::system_error& error) {
    LogWarning("no thread for a connection", {{"reason", error.what()}});
  }
}

}  // namespace fleetprof
