#include "server/transport/grpc_server.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>

#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/notification.h"
#include "base/limits.h"
#include "server/transport/grpc_call.h"
#include "server/transport/reflection.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kWatchInterval = absl::Milliseconds(200);
constexpr absl::Duration kLastAnswers = absl::Milliseconds(250);
constexpr size_t kBufferBytes = 512 * kMiB;
constexpr const char* kServices[] = {"Ingest", "Query", "Admin"};
constexpr int kMaxStreamsInAConnection = 128;

// On the wire every kind of RPC is a pair of streams, so one service has all.
class RoutedService : public grpc::CallbackGenericService {
 public:
  explicit RoutedService(Dispatcher& dispatcher)
      : dispatcher_(dispatcher),
        reflection_(ReflectionRoute(dispatcher.router())) {}

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    const auto call = std::make_shared<GrpcCall>(
        dispatcher_, *context, [this](GrpcCall* done) {
          const absl::MutexLock lock(&mu_);
          calls_.erase(done);
        });
    const auto& routes = dispatcher_.router().routes();
    absl::string_view name = context->method();
    const auto route = absl::ConsumePrefix(&name, "/fleetprof.v1.")
                           ? routes.find(std::string(name))
                           : routes.end();
    if (route != routes.end()) {
      call->Start(route->second, /*open=*/false);
    } else if (IsReflectionPath(context->method())) {
      call->Start(reflection_, /*open=*/true);
    } else {
      call->Refuse(absl::UnimplementedError("the server has no method " +
                                            context->method()));
    }
    const absl::MutexLock lock(&mu_);
    return *calls_.insert(call.get()).first;
  }

  void EndCallsWaitingSince(absl::Time limit) ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    for (GrpcCall* call : calls_) call->GiveUpIfWaitingSince(limit);
  }

  void AwaitNoCalls(absl::Time deadline) ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    mu_.AwaitWithDeadline(
        absl::Condition(
            +[](decltype(calls_)* calls) { return calls->empty(); }, &calls_),
        deadline);
  }

 private:
  Dispatcher& dispatcher_;
  const Router::Route reflection_;
  absl::Mutex mu_;
  absl::flat_hash_set<GrpcCall*> calls_ ABSL_GUARDED_BY(mu_);
};

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const Tls& tls) {
  if (!tls.enabled()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls.pem.client_ca.empty()
          ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
          : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls.pem.client_ca;
  options.pem_key_cert_pairs.push_back({tls.pem.key, tls.pem.cert});
  return grpc::SslServerCredentials(options);
}

void SetLimits(grpc::ServerBuilder& builder) {
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(kBufferBytes));
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  for (const auto& [name, value] :
       {std::pair(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxStreamsInAConnection),
        {GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 30'000},
        {GRPC_ARG_MAX_CONNECTION_IDLE_MS, 300'000},
        {GRPC_ARG_KEEPALIVE_TIME_MS, 120'000},
        {GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000},
        {GRPC_ARG_ENABLE_CHANNELZ, 0}}) {
    builder.AddChannelArgument(name, value);
  }
}

class RunningServer : public GrpcServer {
 public:
  RunningServer(Dispatcher& dispatcher, Options options)
      : dispatcher_(dispatcher), options_(std::move(options)) {}

  ~RunningServer() override {
    if (server_ == nullptr) return;
    for (const Port& port : ports_) port.listener->Stop();
    // gRPC would also wait for idle clients to hang up, which they may not.
    service_.AwaitNoCalls(dispatcher_.Deadline());
    server_->Shutdown(absl::ToChronoTime(absl::Now() + kLastAnswers));
    stopped_.Notify();
    watcher_.join();
  }

  absl::Status Start() {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    SetLimits(builder);
    builder.RegisterCallbackGenericService(&service_);
    AddPort(builder, options_.network, options_.tls);
    AddPort(builder, options_.local_admin, {});
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::InternalError("gRPC did not start");
    for (const char* name : kServices) {
      server_->GetHealthCheckService()->SetServingStatus(
          absl::StrCat("fleetprof.v1.", name), true);
    }
    for (const Port& port : ports_) {
      port.listener->Start([&port](int socket, const std::string& /*client*/) {
        Acceptor::NewConnectionParameters connection;
        connection.listener_fd = port.listener->socket();
        connection.fd = socket;
        port.acceptor->HandleNewConnection(&connection);
      });
    }
    watcher_ = std::thread([this] { Watch(); });
    return absl::OkStatus();
  }

 private:
  using Acceptor = grpc::experimental::ExternalConnectionAcceptor;
  struct Port {
    Listener* listener;
    std::unique_ptr<Acceptor> acceptor;
  };

  void AddPort(grpc::ServerBuilder& builder, Listener* listener,
               const Tls& tls) {
    if (listener == nullptr) return;
    using Type = grpc::ServerBuilder::experimental_type::ExternalConnectionType;
    ports_.push_back(
        {listener, builder.experimental().AddExternalConnectionAcceptor(
                       Type::FROM_FD, CredentialsFor(tls))});
  }

  void Watch() {
    bool was_ready = true;
    while (!stopped_.WaitForNotificationWithTimeout(kWatchInterval)) {
      service_.EndCallsWaitingSince(absl::Now() - dispatcher_.Patience());
      const bool ready = dispatcher_.Running().ok() && options_.ready();
      if (std::exchange(was_ready, ready) != ready) {
        server_->GetHealthCheckService()->SetServingStatus(ready);
      }
    }
  }

  Dispatcher& dispatcher_;
  const Options options_;
  RoutedService service_{dispatcher_};
  std::vector<Port> ports_;
  std::unique_ptr<grpc::Server> server_;
  absl::Notification stopped_;
  std::thread watcher_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(
    Dispatcher& dispatcher, Options options) {
  auto server = std::make_unique<RunningServer>(dispatcher, std::move(options));
  RETURN_IF_ERROR(server->Start());
  return server;
}

}  // namespace fleetprof
