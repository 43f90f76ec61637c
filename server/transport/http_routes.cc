#include "server/transport/http_routes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/address.h"
#include "server/metrics/server_metrics.h"
#include "server/transport/form_reader.h"
#include "server/transport/http_api.h"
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
absl::Status CheckHost(const HttpRouteOptions& options,
                       const HttpRequest& request) {
  const bool on_loopback = options.on_loopback;
  if (!on_loopback && options.allowed_hosts.empty()) return absl::OkStatus();
  const std::string host = HostOf(request.Header("host"));
  if (host.empty() || IsLoopback(host) || (!on_loopback && IsIpAddress(host)) ||
      std::ranges::any_of(options.allowed_hosts, [&](const auto& allowed) {
        return absl::EqualsIgnoreCase(allowed, host);
      })) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError("the server does not answer to the name " +
                                     host + "; --allow-host permits it");
}

absl::Status CheckOrigin(const HttpRequest& request) {
  const std::string site = request.Header("sec-fetch-site");
  const std::string origin = request.Header("origin");
  const bool own =
      site.empty()
          ? origin.empty() ||
                absl::EndsWithIgnoreCase(origin, "://" + request.Header("host"))
          : site == "same-origin" || site == "none";
  return own ? absl::OkStatus()
             : absl::PermissionDeniedError(
                   "the request comes from another site");
}

// Answers with what `body` gives.
HttpHandler Document(std::string content_type,
                     std::function<absl::StatusOr<std::string>()> body) {
  return {.answer = [content_type = std::move(content_type),
                     body = std::move(body)](
                        HttpResponder& responder) -> absl::Status {
    ASSIGN_OR_RETURN(std::string text, body());
    responder.Send({.headers = {{"Content-Type", content_type}}},
                   std::move(text));
    return absl::OkStatus();
  }};
}

// A body may take any time to come, and its token be revoked meanwhile.
absl::StatusOr<HttpHandler> WhileAdmitted(const Caller& caller,
                                          absl::StatusOr<HttpHandler> handler) {
  if (!handler.ok()) return handler;
  return HttpHandler{
      .take =
          [caller, take = std::move(handler->take)](std::string piece) {
            RETURN_IF_ERROR(caller.StillAdmitted());
            return take(std::move(piece));
          },
      .answer =
          [caller,
           answer = std::move(handler->answer)](HttpResponder& responder) {
            RETURN_IF_ERROR(caller.StillAdmitted());
            return answer(responder);
          }};
}

class Routes : public HttpRoutes {
 public:
  explicit Routes(HttpRouteOptions options) : options_(std::move(options)) {}

  absl::StatusOr<HttpHandler> Find(const HttpRequest& request) override {
    RETURN_IF_ERROR(CheckHost(options_, request));
    if (request.method == "POST") {
      RETURN_IF_ERROR(CheckOrigin(request));
      if (IsForm(request.Header("content-type")) &&
          request.path != "/api/v1/push-files") {
        return Invalid(
            "send the file itself, as with curl --data-binary @FILE");
      }
    } else if (request.method != "GET" && request.method != "HEAD") {
      return absl::UnimplementedError("only GET and POST are served");
    }
    absl::string_view name = request.path;
    return absl::ConsumePrefix(&name, "/api/v1/") ? FindInApi(request, name)
                                                  : FindDocument(request);
  }

  void SendError(const HttpRequest& request, const absl::Status& status,
                 HttpResponder& responder) override {
    SendJsonError(request, status, responder);
  }

  std::vector<std::pair<std::string, std::string>> UsualHeaders() override {
    return {{"Content-Security-Policy", kContentSecurityPolicy},
            {"X-Content-Type-Options", "nosniff"},
            {"Referrer-Policy", "same-origin"},
            {"Cache-Control", "no-store"}};
  }

 private:
  // `need` is a role or a route.
  template <typename Need>
  absl::StatusOr<Caller> Admit(const HttpRequest& request,
                               const Need& need) const {
    const std::string authorization = request.Header("authorization");
    return options_.dispatcher.gate().Admit({request.client, authorization},
                                            need);
  }

  absl::StatusOr<HttpHandler> FindInApi(const HttpRequest& request,
                                        absl::string_view name) const {
    Dispatcher& dispatcher = options_.dispatcher;
    RETURN_IF_ERROR(dispatcher.Running());
    if (name == "push" || name == "push-files") {
      ASSIGN_OR_RETURN(const Caller caller,
                       Admit(request, v1::Token::ROLE_PUSH));
      return WhileAdmitted(
          caller,
          name == "push"
              ? HandlePush(options_.ingester, request, caller)
              : HandlePushFiles(options_.ingester, options_.services.store,
                                request, caller));
    }
    const bool changes = std::ranges::count(kAdminMethods, name) > 0;
    if (changes && request.method != "POST") {
      return absl::UnimplementedError(absl::StrCat(name, " takes a POST"));
    }
    const auto& routes = dispatcher.router().routes();
    const auto route =
        routes.find(absl::StrCat(changes ? "Admin/" : "Query/", name));
    if (route == routes.end()) {
      return absl::NotFoundError(
          absl::StrCat("there is no query named ", name));
    }
    ASSIGN_OR_RETURN(const Caller caller, Admit(request, route->second));
    return WhileAdmitted(caller,
                         HandleRpc(dispatcher, route->second, request, caller));
  }

  absl::StatusOr<HttpHandler> FindDocument(const HttpRequest& request) const {
    const std::string& path = request.path;
    if (path == "/healthz")
      return Document("text/plain", [] { return "ok\n"; });
    if (path == "/readyz") {
      return Document("text/plain", [this]() -> absl::StatusOr<std::string> {
        RETURN_IF_ERROR(options_.dispatcher.Running());
        if (options_.services.store.Health().ok()) return "ok\n";
        // The cause is in the log: this route needs no token.
        return absl::UnavailableError("the store cannot be written");
      });
    }
    if (path == "/metrics") {
      RETURN_IF_ERROR(Admit(request, v1::Token::ROLE_READ).status());
      return Document("text/plain; version=0.0.4; charset=utf-8",
                      [this] { return Scrape(options_.services); });
    }
    // The page holds no data, and is what asks for a token.
    const auto asset =
        FindWebAsset(path == "/" ? "/index.html" : std::string_view(path));
    if (!asset) return absl::NotFoundError("there is nothing at " + path);
    HttpHead head = {
        .headers = {{"Content-Type", std::string(asset->content_type)}}};
    if (asset->lasting) {
      head.headers.emplace_back("Cache-Control", "max-age=31536000, immutable");
    }
    return HttpHandler{
        .answer = [head, body = asset->body](HttpResponder& responder) {
          responder.Send(head, std::string(body));
          return absl::OkStatus();
        }};
  }

  const HttpRouteOptions options_;
};

}  // namespace

std::unique_ptr<HttpRoutes> NewHttpRoutes(HttpRouteOptions options) {
  return std::make_unique<Routes>(std::move(options));
}

}  // namespace fleetprof
