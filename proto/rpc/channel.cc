#include "proto/rpc/channel.h"

#include <grpc/grpc.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <optional>
#include <random>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/faults.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/retry.h"
#include "base/status.h"
#include "fleetprof/v1/run.pb.h"
#include "proto/rpc/proxy.h"
#include "proto/rpc/wire.h"

namespace fleetprof {
namespace {

using google::protobuf::Message;

constexpr int kConnectTimeoutMs = 5000;
constexpr absl::Duration kGlance = absl::Milliseconds(2);
constexpr absl::Duration kSecondChance = absl::Milliseconds(50);

struct Server {
  std::string address;
  std::string route;  // " through the proxy at ...", or empty.
  std::shared_ptr<grpc::Channel> channel;
};

// On the wire every kind of RPC is a pair of streams, so one class serves all.
class GrpcStream : public RpcStream {
 public:
  GrpcStream(Server server, std::string token, std::string path,
             absl::Duration timeout)
      : server_(std::move(server)),
        token_(std::move(token)),
        path_(std::move(path)) {
    if (timeout != absl::InfiniteDuration()) {
      context_.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
    }
    if (!token_.empty()) {
      context_.AddMetadata("authorization", "Bearer " + token_);
    }
    stream_ = grpc::GenericStub(server_.channel)
                  .PrepareCall(&context_, path_, &queue_);
    stream_->StartCall(&started_);
  }

  ~GrpcStream() override {
    if (!ended_) context_.TryCancel();
    Await(started_);
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  bool Write(const Message& message) override {
    const std::optional<grpc::ByteBuffer> bytes = ToWire(message);
    if (!bytes) Cancel();
    return bytes && Await(started_) &&
           Do([&](void* tag) { stream_->Write(*bytes, tag); });
  }

  bool Read(Message* message) override {
    grpc::ByteBuffer bytes;
    if (!Do([&](void* tag) { stream_->Read(&bytes, tag); })) return false;
    if (FromWire(bytes, message)) return true;
    Cancel();
    return false;
  }

  void WritesDone() override {
    if (Await(started_)) Do([&](void* tag) { stream_->WritesDone(tag); });
  }

  void Cancel() override { context_.TryCancel(); }

  absl::Status Finish() override {
    absl::Status status = End();
    if (!WasAnsweredEarlyByProxy(status)) return status;
    // A call that sends nothing shows whether what this one sent was the cause.
    GrpcStream empty(server_, token_, path_,
                     absl::Milliseconds(kConnectTimeoutMs));
    empty.WritesDone();
    status = empty.End();
    const bool reached_server = status.ok() || absl::IsOutOfRange(status);
    return reached_server ? TooLargeForProxy(server_.address) : status;
  }

 private:
  // Unset until gRPC has done it, and then whether it succeeded.
  using Operation = std::optional<bool>;

  bool Do(absl::FunctionRef<void(void* tag)> start) {
    Operation operation;
    start(&operation);
    return Await(operation);
  }

  // A reader and a writer may both wait. One of them takes from the queue for
  // both.
  bool Await(const Operation& operation) {
    std::unique_lock lock(mu_);
    while (!operation) {
      if (std::exchange(taking_, true)) {
        taken_.wait(lock);
        continue;
      }
      lock.unlock();
      void* tag = nullptr;
      bool ok = false;
      queue_.Next(&tag, &ok);
      lock.lock();
      *static_cast<Operation*>(tag) = ok;
      taking_ = false;
      taken_.notify_all();
    }
    return *operation;
  }

  absl::Status End() {
    grpc::Status ended;
    Await(started_);
    Do([&](void* tag) { stream_->Finish(&ended, tag); });
    ended_ = true;
    absl::Status status = ExplainHttpError(
        server_.address, {static_cast<absl::StatusCode>(ended.error_code()),
                          ended.error_message()});
    if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) {
      status = About("the server at " + server_.address + " is not available" +
                         server_.route,
                     status);
    }
    const auto& trailers = context_.GetServerTrailingMetadata();
    const auto delay = trailers.find(kRetryDelayTrailer);
    if (uint32_t ms = 0;
        delay != trailers.end() &&
        absl::SimpleAtoi({delay->second.data(), delay->second.size()}, &ms)) {
      return WithRetryDelay(status, absl::Milliseconds(ms));
    }
    return status;
  }

  const Server server_;
  const std::string token_;
  const std::string path_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  bool ended_ = false;
  std::mutex mu_;  // Guards each Operation, and the next.
  bool taking_ = false;
  std::condition_variable taken_;
  Operation started_;
};

bool UsesTls(const ClientTls& tls) {
  return tls.enabled || !tls.ca_file.empty() || !tls.cert_file.empty() ||
         !tls.key_file.empty();
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsFor(
    const ChannelOptions& options) {
  // gRPC ends the process on a header that is not printable.
  if (!std::all_of(options.token.begin(), options.token.end(),
                   absl::ascii_isgraph)) {
    return Invalid("the token has spaces or other characters that none has");
  }
  const ClientTls& tls = options.tls;
  if (!UsesTls(tls)) return grpc::InsecureChannelCredentials();
  if (tls.cert_file.empty() != tls.key_file.empty()) {
    return Invalid("a client certificate and its key go together");
  }
  grpc::SslCredentialsOptions pem;
  for (const auto& [path, content] :
       {std::pair(&tls.ca_file, &pem.pem_root_certs),
        std::pair(&tls.cert_file, &pem.pem_cert_chain),
        std::pair(&tls.key_file, &pem.pem_private_key)}) {
    if (path->empty()) continue;
    ASSIGN_OR_RETURN(*content, ReadFile(*path, 16 * kMiB));
  }
  return grpc::SslCredentials(pem);
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : std::string(absl::StripAsciiWhitespace(value));
}

bool IsTurnedOn(const char* variable) {
  const std::string value = Variable(variable);
  return !value.empty() && value != "0" && value != "false";
}

absl::Status CheckTokenIsSafe(const ChannelOptions& options,
                              const std::string& address) {
  if (options.token.empty() || UsesTls(options.tls) ||
      IsOnThisMachine(address) || IsTurnedOn("FLEETPROF_INSECURE")) {
    return absl::OkStatus();
  }
  return absl::UnauthenticatedError(
      "the token would travel to " + address +
      " unencrypted; give --tls or FLEETPROF_TLS=1 or, on a network that you "
      "trust, set FLEETPROF_INSECURE=1");
}

// gRPC does not notice if a thread of its own fails to start, and later waits
// for it without end. So as many are started here first.
absl::Status CheckRoomForThreads() {
  const size_t count =
      5 + std::clamp(std::thread::hardware_concurrency(), 2U, 32U);
  std::vector<std::jthread>
      threads;  // Each keeps its stack until it is joined.
  try {
    while (threads.size() < count) threads.emplace_back([] {});
  } catch (const std::system_error&) {
    return absl::ResourceExhaustedError(
        absl::StrCat("out of memory or of threads: gRPC needs ", count,
                     " threads, and only ", threads.size(), " could start"));
  }
  return absl::OkStatus();
}

Server MakeServer(const std::string& address,
                  const std::shared_ptr<grpc::ChannelCredentials>& credentials,
                  grpc::ChannelArguments arguments) {
  Server server = {.address = address};
  if (const std::optional<ForwardProxy> proxy = ForwardProxyFor(address)) {
    arguments.SetString(GRPC_ARG_HTTP_PROXY, proxy->url);
    server.route = " through the proxy at " + proxy->shown;
  } else {
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  }
  server.channel = grpc::CreateCustomChannel(address, credentials, arguments);
  // gRPC's shutdown waits for ever if one of its threads could not start. A
  // program has no need of it, so this is never undone.
  if (ExitsOnFaults()) grpc_init();
  return server;
}

class GrpcChannel : public Channel {
 public:
  explicit GrpcChannel(ChannelOptions options) : options_(std::move(options)) {
    static const auto* const kRoom = new absl::Status(CheckRoomForThreads());
    failure_ = *kRoom;
    if (!failure_.ok()) return;
    const auto credentials = CredentialsFor(options_);
    if (!credentials.ok()) {
      // Not the run's fault, so not a code that would get it set aside.
      failure_ = absl::UnauthenticatedError(credentials.status().message());
      return;
    }
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(std::numeric_limits<int>::max());
    // Callers decide when to try again. gRPC's own wait between connection
    // attempts would otherwise grow to two minutes.
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
    // Despite its name, this is how long an attempt to connect may take.
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectTimeoutMs);
    // Spreads calls over those addresses of a name that can be reached.
    arguments.SetLoadBalancingPolicyName("round_robin");
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    // Notices a server that vanished without closing the connection.
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    for (const absl::string_view listed : absl::StrSplit(
             options_.address, absl::ByAnyChar(", "), absl::SkipEmpty())) {
      const std::string address(listed);
      if (absl::StartsWith(address, "http://") ||
          absl::StartsWith(address, "https://") ||
          absl::StartsWith(address, "grpc://")) {
        failure_ = absl::UnavailableError(
            address +
            " is a URL; give the server's gRPC address as HOST:PORT (7470 "
            "unless it was changed), with --tls if it has TLS");
        return;
      }
      failure_ = CheckTokenIsSafe(options_, address);
      if (!failure_.ok()) return;
      servers_.push_back(MakeServer(address, *credentials, arguments));
    }
    if (servers_.empty()) {
      failure_ = absl::UnavailableError("no server is named; give HOST:PORT");
    }
  }

  std::unique_ptr<RpcStream> Open(const std::string& method,
                                  absl::Duration timeout) override {
    if (!failure_.ok()) return std::make_unique<FailedStream>(failure_);
    const Server* server = Choose(timeout);
    if (server == nullptr) {
      const auto describe = [](std::string* out, const Server& one) {
        absl::StrAppend(out, one.address, one.route);
      };
      return std::make_unique<FailedStream>(absl::UnavailableError(
          "none of the servers at " + absl::StrJoin(servers_, ", ", describe) +
          " is available"));
    }
    return std::make_unique<GrpcStream>(*server, options_.token,
                                        "/fleetprof.v1." + method, timeout);
  }

 private:
  // Any server that is connected, or null. It is picked at random and not in
  // turn, so that no rhythm of calls keeps retrying on one that is unwell.
  const Server* Choose(absl::Duration timeout) const {
    // The call waits for the connection itself, and can be cancelled meanwhile.
    if (servers_.size() == 1 &&
        servers_[0].channel->GetState(/*try_to_connect=*/false) !=
            GRPC_CHANNEL_TRANSIENT_FAILURE) {
      return servers_.data();
    }
    const absl::Time start = absl::Now();
    const absl::Time deadline =
        start + std::min(timeout, absl::Milliseconds(kConnectTimeoutMs));
    while (true) {
      std::vector<const Server*> ready;
      bool connecting = false;
      for (const Server& server : servers_) {
        auto state = server.channel->GetState(/*try_to_connect=*/true);
        // gRPC works on a connection only while someone waits for it, and a
        // call does not wait for one that has failed before.
        if (state != GRPC_CHANNEL_READY) {
          server.channel->WaitForStateChange(
              state, absl::ToChronoTime(absl::Now() + kGlance));
          state = server.channel->GetState(/*try_to_connect=*/true);
        }
        if (state == GRPC_CHANNEL_READY) ready.push_back(&server);
        connecting = connecting || state != GRPC_CHANNEL_TRANSIENT_FAILURE;
      }
      if (!ready.empty()) return ready[std::random_device()() % ready.size()];
      const absl::Time now = absl::Now();
      if (now >= deadline || (!connecting && now >= start + kSecondChance)) {
        // A call on the only one says best what is wrong.
        return servers_.size() == 1 ? servers_.data() : nullptr;
      }
    }
  }

  const ChannelOptions options_;
  absl::Status failure_;
  std::vector<Server> servers_;
};

}  // namespace

ClientTls ClientTls::FromEnvironment() {
  return {.enabled = IsTurnedOn("FLEETPROF_TLS"),
          .ca_file = Variable("FLEETPROF_TLS_CA"),
          .cert_file = Variable("FLEETPROF_TLS_CLIENT_CERT"),
          .key_file = Variable("FLEETPROF_TLS_CLIENT_KEY")};
}

absl::Status Channel::Unary(const std::string& method, const Message& request,
                            Message* response, absl::Duration timeout) {
  const std::unique_ptr<RpcStream> stream = Open(method, timeout);
  if (stream->Write(request)) stream->WritesDone();
  const bool answered = stream->Read(response);
  RETURN_IF_ERROR(stream->Finish());
  return answered ? absl::OkStatus()
                  : absl::InternalError(method + " gave no answer");
}

absl::StatusOr<std::string> Channel::Download(const std::string& method,
                                              const Message& request) {
  std::string data;
  RETURN_IF_ERROR(ForEachAnswer<v1::Chunk>(method, request,
                                           [&data](const v1::Chunk& chunk) {
                                             data += chunk.data();
                                             return absl::OkStatus();
                                           }));
  return data;
}

std::unique_ptr<Channel> Connect(const ChannelOptions& options) {
  return std::make_unique<GrpcChannel>(options);
}

}  // namespace fleetprof
