#ifndef FLEETPROF_SERVER_TRANSPORT_HTTP_CONNECTION_H_
#define FLEETPROF_SERVER_TRANSPORT_HTTP_CONNECTION_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "server/transport/dispatcher.h"
#include "server/transport/event_loop.h"
#include "server/transport/http.h"
#include "server/transport/http_reader.h"

namespace fleetprof {

// Reads requests and writes responses on its loop's thread. Handlers work on
// the dispatcher's, which only the reader of a streamed response can hold up.
// It lives for as long as anything is pending.
class HttpConnection : public HttpResponder,
                       public std::enable_shared_from_this<HttpConnection> {
 public:
  // Each must outlive the connection.
  struct Surroundings {
    EventLoop& loop;
    Dispatcher& dispatcher;
    HttpRoutes& routes;
  };

  HttpConnection(Surroundings surroundings, int socket, std::string client);

  // These are for the loop's thread.
  void ReadRequest();
  void Abort();
  void AbortIfOverdue(absl::Time now);
  const std::string& client() const { return client_; }
  // Unset while it is the server's turn.
  std::optional<absl::Time> waiting_since() const { return waiting_since_; }

  // These are for a handler.
  void Send(HttpHead head, std::string body) override;
  void Begin(HttpHead head) override;
  bool Write(absl::string_view piece) override;
  void End(bool whole) override;
  bool ClientHasGone() const override { return socket_->PeerHasGone(); }

 private:
  using Step = void (HttpConnection::*)();

  void FindHead();
  void InviteBody();
  void ReadBody();
  void Linger();
  // Takes `step` once more bytes have come.
  void ReadMore(Step step);
  // Does `work` on another thread. If that succeeds it takes `step`, if any,
  // and otherwise answers with the failure.
  void Work(std::function<absl::Status()> work, Step step);
  void Fail(const absl::Status& why);

  std::string Heading(HttpHead head) const;
  // From any thread. `done` is called on the loop's.
  void Transmit(std::string bytes, std::function<void(bool ok)> done);
  void Conclude(std::string bytes, bool reusable);

  const Surroundings around_;
  const std::string client_;
  const std::unique_ptr<Socket> socket_;
  HttpReader reader_;
  HttpRequest request_;
  HttpHandler handler_;
  std::string unsent_head_;  // Goes with the first piece of a stream.
  bool aborted_ = false;
  std::optional<absl::Time> waiting_since_;
  absl::Time deadline_ =
      absl::InfiniteFuture();  // Of headers, or of lingering.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_HTTP_CONNECTION_H_
