#include "server/transport/http_api.h"

#include <memory>
#include <utility>

#include "base/limits.h"
#include "base/retry.h"
#include "base/text.h"
#include "google/protobuf/struct.pb.h"
#include "proto/json.h"
#include "server/files/dropped_files.h"
#include "server/transport/form_reader.h"
#include "server/transport/parameters.h"

namespace fleetprof {
namespace {

using google::protobuf::Message;

constexpr char kJson[] = "application/json";
constexpr size_t kMaxJsonBytes = kMiB;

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

void SendJson(const Message& answer, HttpResponder& responder) {
  responder.Send({.headers = {{"Content-Type", kJson}}},
                 ToJson(answer, /*indented=*/false));
}

class HttpCall : public RemoteCall {
 public:
  HttpCall(Dispatcher& dispatcher, const Router::Route& route,
           const HttpRequest& request, const std::string& body,
           HttpResponder& responder)
      : RemoteCall(dispatcher),
        route_(route),
        request_(request),
        body_(body),
        responder_(responder),
        raw_(route.method->output_type() == v1::Chunk::descriptor()) {}

  // Fails only if nothing has been sent.
  absl::Status Serve() {
    ASSIGN_OR_RETURN(const Pool::Lease place,
                     dispatcher_.PlaceFor(route_, caller));
    absl::Status status = Dispatcher::Guarded(
        route_.method->name(), [this] { return route_.handler(*this); });
    if (!route_.method->server_streaming())
      return begun_ ? absl::OkStatus() : status;
    if (!begun_) RETURN_IF_ERROR(status);
    Begin();
    if (!status.ok() && !raw_) responder_.Write(ErrorJson(status));
    responder_.End(status.ok());
    return absl::OkStatus();
  }

  absl::Status Read(Message* request) override {
    if (!body_.empty())
      RETURN_IF_ERROR(About("the body", FromJson(body_, request)));
    return SetFields(request_.parameters, request);
  }

  absl::Status Write(const Message& response) override {
    if (!route_.method->server_streaming()) {
      SendJson(response, responder_);
      begun_ = true;
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(caller.StillAdmitted());
    Begin();
    const auto* const chunk = dynamic_cast<const v1::Chunk*>(&response);
    return responder_.Write(chunk != nullptr
                                ? chunk->data()
                                : ToJson(response, /*indented=*/false))
               ? absl::OkStatus()
               : absl::CancelledError("the client has gone");
  }

 private:
  void Begin() {
    if (std::exchange(begun_, true)) return;
    HttpHead head = {
        .headers = {{"Content-Type", raw_ ? "application/octet-stream"
                                          : "application/x-ndjson"}}};
    if (raw_) head.headers.emplace_back("Content-Disposition", "attachment");
    responder_.Begin(std::move(head));
  }

  bool ClientHasGone() override { return responder_.ClientHasGone(); }

  const Router::Route& route_;
  const HttpRequest& request_;
  const std::string& body_;
  HttpResponder& responder_;
  const bool raw_;
  bool begun_ = false;
};

}  // namespace

HttpHandler HandleRpc(Dispatcher& dispatcher, const Router::Route& route,
                      const HttpRequest& request, const Caller& caller) {
  const auto body = std::make_shared<std::string>();
  return {.take =
              [body](const std::string& piece) {
                if (body->append(piece).size() <= kMaxJsonBytes)
                  return absl::OkStatus();
                return Invalid("the body is larger than ",
                               FormatBytes(kMaxJsonBytes));
              },
          .answer =
              [&, body, caller](HttpResponder& responder) {
                HttpCall call(dispatcher, route, request, *body, responder);
                call.caller = caller;
                return call.Serve();
              }};
}

absl::StatusOr<HttpHandler> HandlePush(Ingester& ingester,
                                       const HttpRequest& request,
                                       const Caller& caller) {
  if (request.method != "POST")
    return absl::UnimplementedError("push a file with POST");
  if (request.content_length > kMaxRunBytes) {
    return Invalid("the run is larger than the limit of ",
                   FormatBytes(kMaxRunBytes));
  }
  ASSIGN_OR_RETURN(auto run, DescribePush(request.parameters));
  const auto upload = std::make_shared<Ingester::Upload>(
      ingester.Begin(std::move(run), caller));
  return HttpHandler{
      .take =
          [&ingester, upload](std::string piece) {
            upload->Append(std::move(piece));
            // Storing one that has failed counts it, and gives the failure.
            return upload->failure().ok()
                       ? absl::OkStatus()
                       : ingester.Store(std::move(*upload)).status();
          },
      .answer = [&ingester, upload](HttpResponder& responder) -> absl::Status {
        ASSIGN_OR_RETURN(const auto stored, ingester.Store(std::move(*upload)));
        SendJson(stored, responder);
        return absl::OkStatus();
      }};
}

absl::StatusOr<HttpHandler> HandlePushFiles(Ingester& ingester,
                                            ArtifactStore& store,
                                            const HttpRequest& request,
                                            const Caller& caller) {
  const std::string type = request.Header("content-type");
  if (request.method != "POST" || !IsForm(type)) {
    return Invalid("POST the files as a form, as with curl -F file=@FILE");
  }
  ASSIGN_OR_RETURN(auto flags, DescribePush(request.parameters));
  ASSIGN_OR_RETURN(DroppedFiles folder, DroppedFiles::Create(caller));
  const auto files = std::make_shared<DroppedFiles>(std::move(folder));
  ASSIGN_OR_RETURN(FormReader reader,
                   FormReader::Create(
                       type, {std::bind_front(&DroppedFiles::Begin, files),
                              std::bind_front(&DroppedFiles::Append, files)}));
  const auto form = std::make_shared<FormReader>(std::move(reader));
  return HttpHandler{
      .take = [form](const std::string& piece) { return form->Add(piece); },
      .answer = [&, files, form,
                 flags](HttpResponder& responder) -> absl::Status {
        RETURN_IF_ERROR(form->Finish());
        ASSIGN_OR_RETURN(const auto answer,
                         files->Push(flags, ingester, store));
        SendJson(answer, responder);
        return absl::OkStatus();
      }};
}

void SendJsonError(const HttpRequest& request, const absl::Status& status,
                   HttpResponder& responder) {
  HttpHead head = {HttpStatusOf(status.code()), {{"Content-Type", kJson}}};
  // The page has its own form for a token, and wants no password dialog.
  if (absl::IsUnauthenticated(status) &&
      request.Header("x-requested-with").empty()) {
    head.headers.emplace_back("WWW-Authenticate",
                              "Basic realm=\"fleetprof token\"");
  }
  if (const auto delay = RetryDelay(status)) {
    head.headers.emplace_back("Retry-After",
                              absl::StrCat(absl::ToInt64Seconds(
                                  absl::Ceil(*delay, absl::Seconds(1)))));
  }
  responder.Send(std::move(head), ErrorJson(status));
}

}  // namespace fleetprof
