#include "proto/rpc/channel.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>
#include <grpcpp/support/sync_stream.h>

#include <limits>
#include <utility>

#include "absl/time/clock.h"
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
    return status;
  }

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  const std::string address_;
  const std::string path_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<Message, Message>> stream_;
};

class GrpcChannel : public Channel {
 public:
  explicit GrpcChannel(ChannelOptions options) : options_(std::move(options)) {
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
    channel_ = grpc::CreateCustomChannel(
        options_.address, grpc::InsecureChannelCredentials(), arguments);
  }

  std::unique_ptr<RpcStream> Open(const std::string& method,
                                  absl::Duration timeout) override {
    return std::make_unique<GrpcStream>(channel_, options_, method, timeout);
  }

 private:
  const ChannelOptions options_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace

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
