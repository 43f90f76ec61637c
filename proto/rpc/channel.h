#ifndef FLEETPROF_PROTO_RPC_CHANNEL_H_
#define FLEETPROF_PROTO_RPC_CHANNEL_H_

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/message.h"

// A client of a fleetprof server, with no gRPC type in its interface.
//
//   auto channel = Connect({.address = "127.0.0.1:7470"});
//   auto page = channel->Call<v1::ListRunsResponse>("Query/ListRuns", request);
namespace fleetprof {

inline constexpr char kDefaultServer[] = "127.0.0.1:7470";

// One call in progress. One thread may write while another reads.
class RpcStream {
 public:
  virtual ~RpcStream() = default;

  // Both return false once the call has ended; Finish then says why.
  virtual bool Write(const google::protobuf::Message& message) = 0;
  virtual bool Read(google::protobuf::Message* message) = 0;
  virtual void WritesDone() = 0;
  // Waits for the end. Call it once, when Read has nothing more to give.
  virtual absl::Status Finish() = 0;
  // Makes pending and later operations fail. Safe from any thread.
  virtual void Cancel() = 0;
};

// A call that could not be made.
class FailedStream : public RpcStream {
 public:
  explicit FailedStream(absl::Status status) : status_(std::move(status)) {}
  bool Write(const google::protobuf::Message& /*message*/) override {
    return false;
  }
  bool Read(google::protobuf::Message* /*message*/) override { return false; }
  void WritesDone() override {}
  absl::Status Finish() override { return status_; }
  void Cancel() override {}

 private:
  const absl::Status status_;
};

// Safe to use from many threads. An unreachable server gives UNAVAILABLE.
class Channel {
 public:
  virtual ~Channel() = default;

  // `method` is a service and an RPC of services.proto, as "Ingest/Push".
  virtual std::unique_ptr<RpcStream> Open(const std::string& method,
                                          absl::Duration timeout) = 0;

  template <typename Response>
  absl::StatusOr<Response> Call(
      const std::string& method, const google::protobuf::Message& request,
      absl::Duration timeout = absl::InfiniteDuration()) {
    Response response;
    absl::Status status = Unary(method, request, &response, timeout);
    if (!status.ok()) return status;
    return response;
  }

  // Gives `take` each answer of an RPC that streams them, until it fails.
  template <typename Answer, typename Take>
  absl::Status ForEachAnswer(const std::string& method,
                             const google::protobuf::Message& request,
                             Take take) {
    const auto stream = Open(method, absl::InfiniteDuration());
    if (stream->Write(request)) stream->WritesDone();
    absl::Status status;
    for (Answer answer; status.ok() && stream->Read(&answer);) {
      status = take(answer);
    }
    if (!status.ok()) stream->Cancel();
    status.Update(stream->Finish());
    return status;
  }

  // Joins the answer of an RPC that streams Chunks.
  absl::StatusOr<std::string> Download(
      const std::string& method, const google::protobuf::Message& request);

 private:
  absl::Status Unary(const std::string& method,
                     const google::protobuf::Message& request,
                     google::protobuf::Message* response,
                     absl::Duration timeout);
};

// TLS is used if `enabled` or any file is set. Files are PEM.
struct ClientTls {
  // FLEETPROF_TLS, and FLEETPROF_TLS_CA, _CLIENT_CERT and _CLIENT_KEY.
  static ClientTls FromEnvironment();

  bool enabled = false;
  std::string ca_file;  // Empty trusts the system's authorities.
  std::string cert_file;
  std::string key_file;
};

struct ChannelOptions {
  std::string address = kDefaultServer;  // HOST:PORT
  std::string token;                     // Sent as a bearer token if set.
  ClientTls tls = ClientTls::FromEnvironment();
};

// Does not wait for a connection; each call makes one if there is none.
std::unique_ptr<Channel> Connect(const ChannelOptions& options);

}  // namespace fleetprof

#endif  // FLEETPROF_PROTO_RPC_CHANNEL_H_
