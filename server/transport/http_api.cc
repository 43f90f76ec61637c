#include "server/transport/http_api.h"

#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/queue.h"
#include "base/retry.h"
#include "base/text.h"
#include "google/protobuf/struct.pb.h"
#include "proto/json.h"
#include "server/files/dropped_files.h"
#include "server/transport/parameters.h"

namespace fleetprof {
namespace {

using google::protobuf::Message;

constexpr char kJson[] = "application/json";
constexpr size_t kMaxJsonBytes = kMiB;

// The library's own splitting would cut "selector=model=mv2" at both signs.
Parameters ParametersOf(const httplib::Request& request) {
  Parameters parameters;
  const size_t mark = request.target.find('?');
  if (mark == std::string::npos) return parameters;
  for (const absl::string_view text : absl::StrSplit(
           request.target.substr(mark + 1), '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> pair =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    parameters.emplace_back(httplib::detail::decode_url(pair.first, true),
                            httplib::detail::decode_url(pair.second, true));
  }
  return parameters;
}

std::string ErrorJson(const absl::Status& status) {
  google::protobuf::Struct error;
  auto& fields = *error.mutable_fields();
  fields["code"].set_string_value(absl::StatusCodeToString(status.code()));
  fields["message"].set_string_value(ToValidUtf8(status.message()));
  return ToJson(error, /*indented=*/false);
}

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kOutOfRange:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kUnimplemented:
      return 405;
    case absl::StatusCode::kAlreadyExists:
      return 409;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

// Collects what a handler writes, for the connection's thread to send.
class HttpCall : public RemoteCall {
 public:
  HttpCall(const Dispatcher& dispatcher, const HttpExchange& exchange,
           std::string body)
      : RemoteCall(dispatcher),
        socket_(exchange.socket),
        parameters_(ParametersOf(exchange.request)),
        body_(std::move(body)) {}

  ~HttpCall() override {
    abandoned_ = true;
    pieces_.Close();
  }

  void Start(Dispatcher& dispatcher, const Router::Route& route,
             const Credentials& credentials) {
    handler_ = std::jthread([this, &dispatcher, &route, credentials] {
      status_ = dispatcher.Serve(route, credentials, *this);
      pieces_.Close();
    });
  }

  // Nothing once the handler has ended; status() then says how.
  std::optional<std::string> Next() { return pieces_.Take(); }
  const absl::Status& status() const { return status_; }

  absl::Status Read(Message* request) override {
    if (!body_.empty()) {
      RETURN_IF_ERROR(About("the body", FromJson(body_, request)));
    }
    return SetFields(parameters_, request);
  }

  absl::Status Write(const Message& response) override {
    const auto* chunk = dynamic_cast<const v1::Chunk*>(&response);
    return pieces_.Put(chunk != nullptr ? chunk->data()
                                        : ToJson(response, /*indented=*/false))
               ? absl::OkStatus()
               : absl::CancelledError("the client has gone");
  }

 private:
  bool ClientHasGone() override {
    return abandoned_ || socket_.ClientHasGone();
  }

  const HttpSocket& socket_;
  const Parameters parameters_;
  const std::string body_;
  Queue<std::string> pieces_{2};
  absl::Status status_;
  std::atomic<bool> abandoned_ = false;
  std::jthread handler_;
};

absl::StatusOr<std::string> ReadJsonBody(const HttpExchange& exchange) {
  std::string body;
  if (exchange.body == nullptr ||
      (*exchange.body)([&body](const char* data, size_t size) {
        return body.append(data, size).size() <= kMaxJsonBytes;
      })) {
    return body;
  }
  return Invalid("the body is cut short, or larger than ",
                 FormatBytes(kMaxJsonBytes));
}

}  // namespace

absl::Status ServeQuery(Dispatcher& dispatcher, const Router::Route& route,
                        const HttpExchange& exchange) {
  ASSIGN_OR_RETURN(std::string body, ReadJsonBody(exchange));
  const auto call =
      std::make_shared<HttpCall>(dispatcher, exchange, std::move(body));
  call->Start(dispatcher, route, exchange.credentials);
  std::optional<std::string> piece = call->Next();
  if (!piece) RETURN_IF_ERROR(call->status());
  httplib::Response& response = exchange.response;
  if (!route.method->server_streaming()) {
    response.set_content(piece.value_or(""), kJson);
    return absl::OkStatus();
  }
  const bool raw = route.method->output_type() == v1::Chunk::descriptor();
  if (raw) response.set_header("Content-Disposition", "attachment");
  response.set_chunked_content_provider(
      raw ? "application/octet-stream" : "application/x-ndjson",
      [call, piece, raw](size_t /*offset*/, httplib::DataSink& sink) mutable {
        for (; piece; piece = call->Next()) {
          if (!sink.write(piece->data(), piece->size())) return false;
        }
        // A stream that failed ends without its last chunk, which clients
        // notice.
        if (call->status().ok()) {
          sink.done();
        } else if (!raw) {
          sink.os << ErrorJson(call->status());
        }
        return call->status().ok();
      });
  return absl::OkStatus();
}

absl::Status ServePush(Dispatcher& dispatcher, Ingester& ingester,
                       const HttpExchange& exchange) {
  RETURN_IF_ERROR(dispatcher.Running());
  ASSIGN_OR_RETURN(
      const Caller caller,
      dispatcher.gate().Admit(exchange.credentials, v1::Token::ROLE_PUSH));
  if (exchange.body == nullptr) {
    return absl::UnimplementedError("push a file with POST");
  }
  if (exchange.request.get_header_value<uint64_t>("Content-Length") >
      kMaxRunBytes) {
    return Invalid("the run is larger than the limit of ",
                   FormatBytes(kMaxRunBytes));
  }
  ASSIGN_OR_RETURN(auto run, DescribePush(ParametersOf(exchange.request)));
  Ingester::Upload upload = ingester.Begin(std::move(run), caller);
  const bool whole = (*exchange.body)([&upload](const char* data, size_t size) {
    upload.Append(std::string(data, size));
    return upload.failure().ok();
  });
  if (!whole && upload.failure().ok()) return Invalid("the body is cut short");
  ASSIGN_OR_RETURN(const v1::PushResponse stored,
                   ingester.Finish(ingester.Submit(std::move(upload))));
  exchange.response.set_content(ToJson(stored, /*indented=*/false), kJson);
  return absl::OkStatus();
}

absl::Status ServePushFiles(Dispatcher& dispatcher, Ingester& ingester,
                            ArtifactStore& store,
                            const HttpExchange& exchange) {
  RETURN_IF_ERROR(dispatcher.Running());
  ASSIGN_OR_RETURN(
      const Caller caller,
      dispatcher.gate().Admit(exchange.credentials, v1::Token::ROLE_PUSH));
  if (exchange.body == nullptr || !exchange.request.is_multipart_form_data()) {
    return Invalid("POST the files as a form, as with curl -F file=@FILE");
  }
  ASSIGN_OR_RETURN(auto flags, DescribePush(ParametersOf(exchange.request)));
  ASSIGN_OR_RETURN(DroppedFiles files, DroppedFiles::Create(caller));
  absl::Status status;
  const bool whole = (*exchange.body)(
      [&](const httplib::MultipartFormData& part) {
        return (status = files.Begin(part.filename)).ok();
      },
      [&](const char* data, size_t size) {
        return (status = files.Append({data, size})).ok();
      });
  RETURN_IF_ERROR(status);
  if (!whole) return Invalid("the form is cut short or malformed");
  ASSIGN_OR_RETURN(const v1::PushFilesResponse answer,
                   files.Push(std::move(flags), ingester, store));
  exchange.response.set_content(ToJson(answer, /*indented=*/false), kJson);
  return absl::OkStatus();
}

void SetError(const absl::Status& status, httplib::Response& response) {
  response.status = HttpStatusOf(status.code());
  response.set_content(ErrorJson(status), kJson);
  if (absl::IsUnauthenticated(status)) {
    response.set_header("WWW-Authenticate", "Basic realm=\"fleetprof token\"");
  }
  if (const auto delay = RetryDelay(status)) {
    response.set_header("Retry-After",
                        absl::StrCat(absl::ToInt64Seconds(
                            absl::Ceil(*delay, absl::Seconds(1)))));
  }
}

}  // namespace fleetprof
