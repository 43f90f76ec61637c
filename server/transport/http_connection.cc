#include "server/transport/http_connection.h"

#include <algorithm>
#include <future>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/compression.h"
#include "base/limits.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kHeaderTimeout = absl::Seconds(30);
constexpr absl::Duration kLinger = absl::Seconds(2);
constexpr size_t kLeastGzipBytes = kKiB;
// A client shows that it is still reading after each of these.
constexpr size_t kBytesInAWrite = 256 * kKiB;

// Writes `bytes` from `at` on, and calls `progress` before each part.
void WriteFrom(Socket& socket, const std::shared_ptr<std::string>& bytes,
               size_t at, const std::function<void()>& progress,
               const std::function<void(bool)>& done) {
  if (at >= bytes->size()) return done(true);
  progress();
  socket.Write(bytes->substr(at, kBytesInAWrite), [=, &socket](bool ok) {
    ok ? WriteFrom(socket, bytes, at + kBytesInAWrite, progress, done)
       : done(false);
  });
}

}  // namespace

HttpConnection::HttpConnection(Surroundings surroundings, int socket,
                               std::string client)
    : around_(surroundings),
      client_(std::move(client)),
      socket_(surroundings.loop.Adopt(socket)) {}

void HttpConnection::Abort() {
  aborted_ = true;
  waiting_since_.reset();
  socket_->Abort();
}

void HttpConnection::AbortIfOverdue(absl::Time now) {
  const Dispatcher& dispatcher = around_.dispatcher;
  const bool is_between_requests = deadline_ != absl::InfiniteFuture();
  if (waiting_since_ && (now > std::min(deadline_, dispatcher.Deadline()) ||
                         now - *waiting_since_ > dispatcher.Patience() ||
                         (is_between_requests && !dispatcher.Running().ok()))) {
    Abort();
  }
}

void HttpConnection::ReadMore(Step step) {
  if (aborted_) return;
  // Headers that trickle in do not make their connection any younger.
  if (!waiting_since_ || deadline_ == absl::InfiniteFuture()) {
    waiting_since_ = absl::Now();
  }
  socket_->Read([self = shared_from_this(), step](absl::string_view bytes) {
    if (step != &HttpConnection::Linger) self->reader_.Add(bytes);
    if (!bytes.empty()) return ((*self).*step)();
    if (step == &HttpConnection::ReadBody) {
      self->Fail(Invalid("the body is cut short"));
    }
  });
}

void HttpConnection::ReadRequest() {
  request_ = {};
  deadline_ = absl::Now() + kHeaderTimeout;
  FindHead();
}

void HttpConnection::FindHead() {
  absl::StatusOr<std::optional<HttpRequest>> head = reader_.TakeHead();
  if (head.ok() && !*head) return ReadMore(&HttpConnection::FindHead);
  deadline_ = absl::InfiniteFuture();
  if (!head.ok()) return Fail(head.status());
  request_ = std::move(*head).value_or(HttpRequest());
  request_.client = client_;
  Work(
      [this] {
        ASSIGN_OR_RETURN(handler_, around_.routes.Find(request_));
        return absl::OkStatus();
      },
      &HttpConnection::InviteBody);
}

void HttpConnection::InviteBody() {
  if (reader_.has_whole_request() ||
      !absl::EqualsIgnoreCase(request_.Header("expect"), "100-continue")) {
    return ReadBody();
  }
  Transmit("HTTP/1.1 100 Continue\r\n\r\n", [this](bool ok) {
    if (ok) ReadBody();
  });
}

void HttpConnection::ReadBody() {
  absl::StatusOr<std::string> piece = reader_.TakeBody();
  if (!piece.ok()) return Fail(piece.status());
  if (!piece->empty() && handler_.take) {
    return Work(
        [this, piece = *std::move(piece)]() mutable {
          return handler_.take(std::move(piece));
        },
        &HttpConnection::ReadBody);
  }
  // A body that is of no use is left unread, and ends the connection.
  if (!reader_.has_whole_request() && handler_.take) {
    return ReadMore(&HttpConnection::ReadBody);
  }
  Work([this] { return std::exchange(handler_, {}).answer(*this); }, nullptr);
}

void HttpConnection::Work(std::function<absl::Status()> work, Step step) {
  waiting_since_.reset();
  around_.dispatcher.for_handlers().Run([self = shared_from_this(),
                                         work = std::move(work),
                                         step]() mutable {
    const absl::Status status = Dispatcher::Guarded("HTTP", work);
    if (!status.ok()) {
      self->handler_ = {};
      self->around_.routes.SendError(self->request_, status, *self);
    }
    // The connection ends on its loop's thread.
    EventLoop& loop = self->around_.loop;
    loop.Post([self = std::move(self), step = status.ok() ? step : nullptr] {
      if (step != nullptr) ((*self).*step)();
    });
  });
}

void HttpConnection::Fail(const absl::Status& why) {
  Work([why] { return why; }, nullptr);
}

// Closing with a refused body unread would reset the connection, and the client
// would never see why.
void HttpConnection::Linger() {
  if (absl::Now() < deadline_) ReadMore(&HttpConnection::Linger);
}

std::string HttpConnection::Heading(HttpHead head) const {
  std::string text = absl::StrCat("HTTP/1.1 ", head.status, " ",
                                  HttpReader::ReasonOf(head.status), "\r\n");
  if (!reader_.keeps_alive()) head.headers.emplace_back("Connection", "close");
  for (auto& usual : around_.routes.UsualHeaders()) {
    const auto replaces = [&](auto& own) { return own.first == usual.first; };
    if (std::ranges::none_of(head.headers, replaces)) {
      head.headers.push_back(std::move(usual));
    }
  }
  for (const auto& [name, value] : head.headers) {
    absl::StrAppend(&text, name, ": ", value, "\r\n");
  }
  return text + "\r\n";
}

void HttpConnection::Transmit(std::string bytes,
                              std::function<void(bool)> done) {
  around_.loop.Post([self = shared_from_this(), done = std::move(done),
                     bytes = std::make_shared<std::string>(std::move(bytes))] {
    WriteFrom(
        *self->socket_, bytes, 0,
        [self] { self->waiting_since_ = absl::Now(); },
        [self, done](bool ok) {
          self->waiting_since_.reset();
          done(ok);
        });
  });
}

void HttpConnection::Conclude(std::string bytes, bool reusable) {
  Transmit(std::move(bytes), [this, reusable](bool ok) {
    if (ok && reusable && reader_.keeps_alive()) return ReadRequest();
    socket_->EndWriting();
    deadline_ = absl::Now() + kLinger;
    if (ok) Linger();
  });
}

void HttpConnection::Send(HttpHead head, std::string body) {
  if (body.size() >= kLeastGzipBytes &&
      absl::StrContains(request_.Header("accept-encoding"), "gzip")) {
    body = Gzip(body);
    head.headers.emplace_back("Content-Encoding", "gzip");
  }
  head.headers.emplace_back("Content-Length", absl::StrCat(body.size()));
  if (request_.method == "HEAD") body.clear();
  Conclude(Heading(std::move(head)) + body, /*reusable=*/true);
}

void HttpConnection::Begin(HttpHead head) {
  if (reader_.takes_chunks()) {
    head.headers.emplace_back("Transfer-Encoding", "chunked");
  }
  unsent_head_ = Heading(std::move(head));
}

bool HttpConnection::Write(absl::string_view piece) {
  if (request_.method == "HEAD") return false;
  if (piece.empty()) return true;
  std::string bytes = std::exchange(unsent_head_, {});
  if (reader_.takes_chunks()) {
    absl::StrAppend(&bytes, absl::Hex(piece.size()), "\r\n", piece, "\r\n");
  } else {
    absl::StrAppend(&bytes, piece);
  }
  auto promise = std::make_shared<std::promise<bool>>();
  std::future<bool> sent = promise->get_future();
  Transmit(std::move(bytes),
           [promise = std::move(promise)](bool ok) { promise->set_value(ok); });
  return sent.get();
}

void HttpConnection::End(bool whole) {
  std::string bytes = std::exchange(unsent_head_, {});
  if (whole && reader_.takes_chunks() && request_.method != "HEAD") {
    bytes += "0\r\n\r\n";
  }
  Conclude(std::move(bytes), whole);
}

}  // namespace fleetprof
