#include "server/transport/grpc_call.h"

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/retry.h"
#include "base/text.h"
#include "proto/rpc/wire.h"

namespace fleetprof {
namespace {

using google::protobuf::Message;

// How far a session's reading may get ahead of its answers.
constexpr size_t kMaxUnanswered = 64;
// Clients take 8 KiB of trailers, and escaping can triple each of four bytes.
constexpr size_t kMaxErrorCharacters = 600;

absl::Status Gone() { return absl::CancelledError("the client has gone"); }

absl::StatusOr<grpc::ByteBuffer> Serialized(const Message& message) {
  std::optional<grpc::ByteBuffer> bytes = ToWire(message);
  if (!bytes) return absl::InternalError("the answer is too large to send");
  return *std::move(bytes);
}

Credentials CredentialsOf(const grpc::GenericCallbackServerContext& context) {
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

}  // namespace

// An answer that is dropped, as by an exception, still ends its call.
class GrpcCall::Promised {
 public:
  Promised(std::shared_ptr<GrpcCall> call, uint64_t number)
      : call_(std::move(call)), number_(number) {}
  Promised(const Promised&) = delete;
  Promised& operator=(const Promised&) = delete;
  ~Promised() {
    if (call_ != nullptr)
      Give(absl::InternalError("the request got no answer"));
  }

  void Give(Outcome outcome) {
    std::exchange(call_, nullptr)->Fulfil(number_, std::move(outcome));
  }

 private:
  std::shared_ptr<GrpcCall> call_;
  const uint64_t number_;
};

GrpcCall::GrpcCall(Dispatcher& dispatcher,
                   grpc::GenericCallbackServerContext& context,
                   std::function<void(GrpcCall*)> on_done)
    : RemoteCall(dispatcher), context_(context), on_done_(std::move(on_done)) {}

absl::Status GrpcCall::Admit(bool open) {
  RETURN_IF_ERROR(dispatcher_.Running());
  const Credentials credentials = CredentialsOf(context_);
  caller.client = credentials.address;
  if (!open) {
    ASSIGN_OR_RETURN(caller, dispatcher_.gate().Admit(credentials, *route_));
  }
  ASSIGN_OR_RETURN(Pool::Lease place, dispatcher_.PlaceToWait(caller));
  place_.emplace(std::move(place));
  if (route_->session) session_ = route_->session();
  return absl::OkStatus();
}

void GrpcCall::Start(const Router::Route& route, bool open) {
  route_ = &route;
  if (absl::Status admitted = Admit(open); !admitted.ok()) {
    return Refuse(std::move(admitted));
  }
  self_ = shared_from_this();
  const absl::MutexLock lock(&mu_);
  Advance();
}

void GrpcCall::Refuse(absl::Status why) {
  self_ = shared_from_this();
  const absl::MutexLock lock(&mu_);
  End(std::move(why));
  Advance();
}

absl::Status GrpcCall::AdmitWork(bool has_request) {
  if (gone_) return Gone();
  RETURN_IF_ERROR(caller.StillAdmitted());
  if (!has_request && !route_->method->client_streaming()) {
    return absl::OutOfRangeError("no request was sent");
  }
  if (session_ != nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(Pool::Lease place, dispatcher_.PlaceFor(*route_, caller));
  place_.emplace(std::move(place));
  return absl::OkStatus();
}

void GrpcCall::OnCancel() {
  const absl::MutexLock lock(&mu_);
  gone_ = true;
}

void GrpcCall::OnReadDone(bool ok) {
  {
    const absl::MutexLock lock(&mu_);
    reading_since_.reset();
    if (absl::Status admitted = AdmitWork(ok); !admitted.ok())
      End(std::move(admitted));
    if (end_) return Advance();
    working_ = true;
  }
  (session_ == nullptr ? dispatcher_.for_handlers()
                       : dispatcher_.for_sessions())
      .Run([self = shared_from_this(), ok] { self->Work(ok); });
}

void GrpcCall::Work(bool has_request) {
  const bool more = has_request && route_->method->client_streaming();
  absl::Status status = Dispatcher::Guarded(route_->method->name(), [&] {
    if (session_ == nullptr) return route_->handler(*this);
    return has_request ? session_->Take(*this, *this) : session_->End(*this);
  });
  if (more) status.Update(dispatcher_.Running());
  const absl::MutexLock lock(&mu_);
  working_ = false;
  if (!more || !status.ok()) End(std::move(status));
  Advance();
}

absl::Status GrpcCall::Read(Message* request) {
  if (FromWire(request_, request)) return absl::OkStatus();
  return Invalid("the request is not a valid ", request->GetTypeName(),
                 "; its text must be UTF-8");
}

absl::Status GrpcCall::Write(const Message& response) {
  if (route_->method->server_streaming())
    RETURN_IF_ERROR(caller.StillAdmitted());
  ASSIGN_OR_RETURN(grpc::ByteBuffer bytes, Serialized(response));
  const absl::MutexLock lock(&mu_);
  // A handler waits for a slow client. A session is not given more requests.
  while (session_ == nullptr && !answers_.empty()) written_.Wait(&mu_);
  if (gone_) return Gone();
  answers_.emplace_back(std::move(bytes));
  Advance();
  return absl::OkStatus();
}

Answer GrpcCall::Promise() {
  const absl::MutexLock lock(&mu_);
  const auto promised = std::make_shared<Promised>(
      shared_from_this(), first_answer_ + answers_.size());
  answers_.emplace_back();
  return [promised](const absl::Status& status, const Message& response) {
    promised->Give(status.ok() ? Serialized(response) : status);
  };
}

void GrpcCall::Fulfil(uint64_t number, Outcome outcome) {
  const absl::MutexLock lock(&mu_);
  answers_[number - first_answer_] = std::move(outcome);
  Advance();
}

void GrpcCall::OnWriteDone(bool ok) {
  const absl::MutexLock lock(&mu_);
  writing_since_.reset();
  response_.Clear();
  if (!ok) {
    gone_ = true;
    End(Gone());
  }
  Advance();
}

void GrpcCall::End(absl::Status status) {
  if (!end_ || end_->ok()) end_ = std::move(status);
}

GrpcCall::Step GrpcCall::NextStep() {
  if (finished_) return Step::kNone;
  while (!writing_since_ && !answers_.empty() && answers_.front()) {
    Outcome outcome = *std::move(answers_.front());
    answers_.pop_front();
    ++first_answer_;
    written_.Signal();
    if (!outcome.ok()) End(outcome.status());
    if (!outcome.ok() || gone_) continue;
    response_.Swap(&*outcome);
    writing_since_ = absl::Now();
    return Step::kWrite;
  }
  if (working_) return Step::kNone;
  if (end_) {
    finished_ = answers_.empty() && !writing_since_;
    if (finished_) writing_since_ = absl::Now();
    return finished_ ? Step::kFinish : Step::kNone;
  }
  if (reading_since_ || answers_.size() >= kMaxUnanswered) return Step::kNone;
  reading_since_ = absl::Now();
  return Step::kRead;
}

void GrpcCall::Advance() {
  if (std::exchange(advancing_, true)) return;
  for (Step step = NextStep(); step != Step::kNone; step = NextStep()) {
    const absl::Status status = end_.value_or(absl::OkStatus());
    mu_.Unlock();
    if (step == Step::kRead) StartRead(&request_);
    if (step == Step::kWrite) StartWrite(&response_);
    if (step == Step::kFinish) FinishWith(status);
    mu_.Lock();
  }
  advancing_ = false;
}

void GrpcCall::FinishWith(const absl::Status& status) {
  if (const auto delay = RetryDelay(status)) {
    context_.AddTrailingMetadata(
        kRetryDelayTrailer, absl::StrCat(absl::ToInt64Milliseconds(*delay)));
  }
  Finish({static_cast<grpc::StatusCode>(status.code()),
          Shorten(ToValidUtf8(status.message()), kMaxErrorCharacters)});
}

void GrpcCall::GiveUpIfWaitingSince(absl::Time limit) {
  {
    const absl::MutexLock lock(&mu_);
    if (!end_ && reading_since_.value_or(limit) < limit) {
      End(dispatcher_.Running().ok()
              ? absl::CancelledError("the client sent nothing for too long")
              : dispatcher_.Running());
      return Advance();
    }
    if (writing_since_.value_or(limit) >= limit) return;
  }
  context_.TryCancel();
}

void GrpcCall::OnDone() {
  std::shared_ptr<GrpcCall> self;
  {
    const absl::MutexLock lock(&mu_);
    self = std::move(self_);
    session_.reset();
    place_.reset();
  }
  on_done_(this);
}

}  // namespace fleetprof
