#include "proto/rpc/channel.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>
#include <grpcpp/support/sync_stream.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/retry.h"
#include "base/status.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {
namespace {

using google::protobuf::Message;

// On the wire every kind of RPC is a pair of streams, so one class serves all.
class GrpcStream : public RpcStream {
 public:
  GrpcStream(std::shared_ptr<grpc::Channel> channel,
             const ChannelOptions& options, const std::string& method,
             absl::Duration timeout)
      : channel_(std::move(channel)),
        address_(options.address),
        path_("/fleetprof.v1." + method) {
    if (timeout != absl::InfiniteDuration()) {
      context_.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
    }
    if (!options.token.empty()) {
      context_.AddMetadata("authorization", "Bearer " + options.token);
    }
    stream_.reset(
        grpc::internal::ClientReaderWriterFactory<Message, Message>::Create(
            channel_.get(),
            {path_.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING},
            &context_));
  }

  bool Write(const Message& message) override {
    return stream_->Write(message);
  }
  bool Read(Message* message) override { return stream_->Read(message); }
  void WritesDone() override { stream_->WritesDone(); }
  void Cancel() override { context_.TryCancel(); }

  absl::Status Finish() override {
    const grpc::Status ended = stream_->Finish();
    absl::Status status(static_cast<absl::StatusCode>(ended.error_code()),
                        ended.error_message());
    if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) {
      return About("the server at " + address_ + " is not available", status);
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

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  const std::string address_;
  const std::string path_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<Message, Message>> stream_;
};

// A call that could not be made.
class FailedStream : public RpcStream {
 public:
  explicit FailedStream(absl::Status status) : status_(std::move(status)) {}
  bool Write(const Message& /*message*/) override { return false; }
  bool Read(Message* /*message*/) override { return false; }
  void WritesDone() override {}
  absl::Status Finish() override { return status_; }
  void Cancel() override {}

 private:
  const absl::Status status_;
};

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsFor(
    const ChannelOptions& options) {
  // gRPC ends the process on a header that is not printable.
  if (!std::all_of(options.token.begin(), options.token.end(),
                   absl::ascii_isgraph)) {
    return Invalid("the token has spaces or other characters that none has");
  }
  const ClientTls& tls = options.tls;
  if (!tls.enabled && tls.ca_file.empty() && tls.cert_file.empty()) {
    return grpc::InsecureChannelCredentials();
  }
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

class GrpcChannel : public Channel {
 public:
  explicit GrpcChannel(ChannelOptions options) : options_(std::move(options)) {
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
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    // Notices a server that vanished without closing the connection.
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    channel_ =
        grpc::CreateCustomChannel(options_.address, *credentials, arguments);
  }

  std::unique_ptr<RpcStream> Open(const std::string& method,
                                  absl::Duration timeout) override {
    if (!failure_.ok()) return std::make_unique<FailedStream>(failure_);
    return std::make_unique<GrpcStream>(channel_, options_, method, timeout);
  }

 private:
  const ChannelOptions options_;
  absl::Status failure_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace

ClientTls ClientTls::FromEnvironment() {
  const std::string enabled = Variable("FLEETPROF_TLS");
  return {.enabled = !enabled.empty() && enabled != "0" && enabled != "false",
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
  const std::unique_ptr<RpcStream> stream =
      Open(method, absl::InfiniteDuration());
  if (stream->Write(request)) stream->WritesDone();
  std::string data;
  for (v1::Chunk chunk; stream->Read(&chunk);) data += chunk.data();
  RETURN_IF_ERROR(stream->Finish());
  return data;
}

std::unique_ptr<Channel> Connect(const ChannelOptions& options) {
  return std::make_unique<GrpcChannel>(options);
}

}  // namespace fleetprof
