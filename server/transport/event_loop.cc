#include "server/transport/event_loop.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <exception>
#include <optional>
#include <thread>
#include <utility>

#include "base/log.h"

namespace fleetprof {
namespace {

namespace asio = boost::asio;
using Error = boost::system::error_code;
using Tcp = asio::ip::tcp;

class AsioSocket : public Socket {
 public:
  AsioSocket(asio::io_context& loop, int socket, asio::ssl::context* tls)
      : descriptor_(socket), plain_(loop, Tcp::v4(), socket) {
    if (tls != nullptr) secure_.emplace(plain_, *tls);
  }

  void Read(std::function<void(absl::string_view)> done) override {
    if (secure_ && !std::exchange(greeted_, true)) {
      return secure_->async_handshake(
          asio::ssl::stream_base::server,
          [this, done](const Error& error) { error ? done({}) : Read(done); });
    }
    Transferred got = [this, done = std::move(done)](const Error&,
                                                     size_t size) {
      done({buffer_.data(), size});
    };
    secure_ && !ended_
        ? secure_->async_read_some(asio::buffer(buffer_), std::move(got))
        : plain_.async_read_some(asio::buffer(buffer_), std::move(got));
  }

  void Write(std::string bytes, std::function<void(bool)> done) override {
    outgoing_ = std::move(bytes);
    Transferred sent = [this, done = std::move(done)](const Error& error,
                                                      size_t) {
      std::string().swap(outgoing_);
      done(!error);
    };
    secure_
        ? asio::async_write(*secure_, asio::buffer(outgoing_), std::move(sent))
        : asio::async_write(plain_, asio::buffer(outgoing_), std::move(sent));
  }

  void EndWriting() override {
    ended_ = true;
    shutdown(descriptor_, SHUT_WR);
  }

  void Abort() override {
    shutdown(descriptor_, SHUT_RDWR);
    Error ignored;
    plain_.cancel(ignored);  // NOLINT(bugprone-unused-return-value)
  }

  bool PeerHasGone() const override {
    pollfd watched = {.fd = descriptor_, .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
  }

 private:
  using Transferred = std::function<void(const Error&, size_t)>;

  const int descriptor_;
  Tcp::socket plain_;
  std::optional<asio::ssl::stream<Tcp::socket&>> secure_;
  bool greeted_ = false;
  bool ended_ = false;
  std::array<char, 32768> buffer_;
  std::string outgoing_;
};

class AsioLoop : public EventLoop {
 public:
  AsioLoop(const Tls& tls, absl::Duration interval, std::function<void()> tick)
      : interval_(interval), tick_(std::move(tick)) {
    if (tls.enabled()) {
      SSL_CTX_up_ref(tls.context.get());
      tls_.emplace(tls.context.get());
    }
    AwaitTick();
    thread_ = std::jthread([this] { Run(); });
  }

  ~AsioLoop() override { loop_.stop(); }

  void Post(std::function<void()> task) override {
    asio::post(loop_, std::move(task));
  }

  std::unique_ptr<Socket> Adopt(int socket) override {
    return std::make_unique<AsioSocket>(loop_, socket, tls_ ? &*tls_ : nullptr);
  }

 private:
  void AwaitTick() {
    timer_.expires_after(absl::ToChronoMilliseconds(interval_));
    timer_.async_wait([this](const Error&) {
      AwaitTick();
      tick_();
    });
  }

  // An exception drops the callback's hold on its connection, and so ends that.
  void Run() {
    while (!loop_.stopped()) {
      try {
        loop_.run();
      } catch (const std::exception& error) {
        LogWarning("a connection failed", {{"reason", error.what()}});
      }
    }
  }

  const absl::Duration interval_;
  const std::function<void()> tick_;
  std::optional<asio::ssl::context> tls_;
  asio::io_context loop_;
  asio::steady_timer timer_{loop_};
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<EventLoop> EventLoop::Start(const Tls& tls,
                                            absl::Duration interval,
                                            std::function<void()> tick) {
  return std::make_unique<AsioLoop>(tls, interval, std::move(tick));
}

}  // namespace fleetprof
