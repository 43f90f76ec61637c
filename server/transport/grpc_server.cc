#include "server/transport/grpc_server.h"

#include <deque>
#include <string>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/retry.h"
#include "base/text.h"
#include "google/protobuf/descriptor.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/impl/codegen/proto_utils.h"
#include "grpcpp/support/method_handler.h"
#include "server/transport/health.pb.h"

namespace fleetprof {
namespace {

using google::protobuf::Message;
using Stream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;
using Serializer = grpc::SerializationTraits<Message>;

constexpr absl::Duration kWatchInterval = absl::Milliseconds(200);
// While stopping: how long a call may wait for its client, and run in all.
constexpr absl::Duration kDrainStall = absl::Milliseconds(500);
constexpr absl::Duration kDrainTimeout = absl::Seconds(15);
constexpr absl::Duration kLastAnswers = absl::Milliseconds(250);
constexpr size_t kBufferBytes = 512 * kMiB;
constexpr const char* kServices[] = {"Ingest", "Query", "Admin"};
constexpr int kMaxStreamsInAConnection = 128;
// Clients take 8 KiB of trailers, and escaping can triple each of four bytes.
constexpr size_t kMaxErrorCharacters = 600;

class GrpcCall : public RemoteCall {
 public:
  GrpcCall(const Dispatcher& dispatcher, grpc::ServerContext& context,
           Stream& stream)
      : RemoteCall(dispatcher), context_(context), stream_(stream) {}

  absl::Status Read(Message* request) override {
    RETURN_IF_ERROR(dispatcher_.Running());
    grpc::ByteBuffer bytes;
    reading_since_ns_ = absl::GetCurrentTimeNanos();
    const bool got = stream_.Read(&bytes);
    reading_since_ns_ = kNever;
    if (!got) {
      return ClientHasGone() ? absl::CancelledError("the client has gone")
                             : absl::OutOfRangeError("no request was sent");
    }
    RETURN_IF_ERROR(StillAdmitted());
    if (Serializer::Deserialize(&bytes, request).ok()) return absl::OkStatus();
    return Invalid("the request is not a valid ", request->GetTypeName(),
                   "; its text must be UTF-8");
  }

  absl::Status Write(const Message& response) override {
    grpc::ByteBuffer bytes;
    bool owned = false;
    if (!Serializer::Serialize(response, &bytes, &owned).ok()) {
      return absl::InternalError("the answer is too large to send");
    }
    writing_since_ns_ = absl::GetCurrentTimeNanos();
    const bool sent = stream_.Write(bytes);
    writing_since_ns_ = kNever;
    return sent ? absl::OkStatus()
                : absl::CancelledError("the client has gone");
  }

  void CancelIfWaitingSince(absl::Time limit) {
    if (std::min<int64_t>(reading_since_ns_, writing_since_ns_) <
        absl::ToUnixNanos(limit)) {
      context_.TryCancel();
    }
  }

 private:
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  bool ClientHasGone() override { return context_.IsCancelled(); }

  grpc::ServerContext& context_;
  Stream& stream_;
  std::atomic<int64_t> reading_since_ns_ = kNever;
  std::atomic<int64_t> writing_since_ns_ = kNever;
};

Credentials CredentialsOf(const grpc::ServerContext& context) {
  // "ipv4:10.0.0.1:5000", "ipv6:%5B::1%5D:5000" or "unix:".
  const std::string peer = context.peer();
  const size_t start = peer.find(':') + 1;
  Credentials credentials = {.address = absl::StrReplaceAll(
                                 peer.substr(start, peer.rfind(':') - start),
                                 {{"%5B", ""}, {"%5D", ""}, {"::ffff:", ""}}),
                             .local_admin = absl::StartsWith(peer, "unix")};
  const auto header = context.client_metadata().find("authorization");
  if (header != context.client_metadata().end()) {
    credentials.authorization = {header->second.data(), header->second.size()};
  }
  return credentials;
}

// On the wire every kind of RPC is a pair of streams, so one handler serves
// all.
class RoutedService : public grpc::Service {
 public:
  RoutedService(Dispatcher& dispatcher, const std::string& service)
      : dispatcher_(dispatcher) {
    using Handler =
        grpc::internal::BidiStreamingHandler<RoutedService, grpc::ByteBuffer,
                                             grpc::ByteBuffer>;
    for (const auto& [name, route] : dispatcher.router().routes()) {
      if (route.method->service()->name() != service) continue;
      AddMethod(new grpc::internal::RpcServiceMethod(
          paths_.emplace_back("/fleetprof.v1." + name).c_str(),
          grpc::internal::RpcMethod::BIDI_STREAMING,
          new Handler(
              [&route = route](RoutedService* self,
                               grpc::ServerContext* context, Stream* stream) {
                return self->Serve(route, *context, *stream);
              },
              this)));
    }
  }

  void CancelCallsWaitingSince(absl::Time limit) ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    for (GrpcCall* call : calls_) call->CancelIfWaitingSince(limit);
  }

  void AwaitNoCalls(absl::Time deadline) ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    mu_.AwaitWithDeadline(
        absl::Condition(
            +[](decltype(calls_)* calls) { return calls->empty(); }, &calls_),
        deadline);
  }

 private:
  grpc::Status Serve(const Router::Route& route, grpc::ServerContext& context,
                     Stream& stream) ABSL_LOCKS_EXCLUDED(mu_) {
    GrpcCall call(dispatcher_, context, stream);
    {
      const absl::MutexLock lock(&mu_);
      calls_.insert(&call);
    }
    const absl::Status status =
        dispatcher_.Serve(route, CredentialsOf(context), call);
    {
      const absl::MutexLock lock(&mu_);
      calls_.erase(&call);
    }
    if (const auto delay = RetryDelay(status)) {
      context.AddTrailingMetadata(
          kRetryDelayTrailer, absl::StrCat(absl::ToInt64Milliseconds(*delay)));
    }
    return {static_cast<grpc::StatusCode>(status.code()),
            Shorten(ToValidUtf8(status.message()), kMaxErrorCharacters)};
  }

  Dispatcher& dispatcher_;
  std::deque<std::string> paths_;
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
    const absl::Time deadline = absl::Now() + kDrainTimeout;
    for (RoutedService& service : services_) service.AwaitNoCalls(deadline);
    server_->Shutdown(absl::ToChronoTime(absl::Now() + kLastAnswers));
    stopped_.Notify();
    watcher_.join();
  }

  absl::Status Start() {
    grpc::EnableDefaultHealthCheckService(true);
    // Makes the linker keep what reflection says about it.
    grpc::health::v1::HealthCheckRequest::descriptor();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    SetLimits(builder);
    for (const char* name : kServices) {
      builder.RegisterService(&services_.emplace_back(dispatcher_, name));
    }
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
      const bool running = dispatcher_.Running().ok();
      for (RoutedService& service : services_) {
        service.CancelCallsWaitingSince(
            absl::Now() - (running ? kStallTimeout : kDrainStall));
      }
      const bool ready = running && options_.ready();
      if (std::exchange(was_ready, ready) != ready) {
        server_->GetHealthCheckService()->SetServingStatus(ready);
      }
    }
  }

  Dispatcher& dispatcher_;
  const Options options_;
  std::deque<RoutedService> services_;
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
