#ifndef FLEETPROF_SERVER_TRANSPORT_HTTP_SOCKET_H_
#define FLEETPROF_SERVER_TRANSPORT_HTTP_SOCKET_H_

#include <httplib.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "base/file.h"
#include "server/transport/dispatcher.h"
#include "server/transport/tls.h"

namespace fleetprof {

// One HTTP connection, plain or TLS. Unlike the library's own stream it bounds
// the size of headers and the time that a client takes to send them.
class HttpSocket : public httplib::Stream {
 public:
  HttpSocket(Descriptor socket, const Tls& tls, const Dispatcher& dispatcher);
  ~HttpSocket() override;

  // Waits for the first byte of a request. False if none will come.
  bool AwaitRequest();
  void HeadersDone();
  // Safe from any thread.
  bool ClientHasGone() const;

  bool is_readable() const override { return true; }
  bool is_writable() const override { return !ClientHasGone(); }
  ssize_t read(char* data, size_t size) override;
  ssize_t write(const char* data, size_t size) override;
  void get_remote_ip_and_port(std::string& /*ip*/,
                              int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/,
                             int& /*port*/) const override {}
  socket_t socket() const override { return socket_.get(); }

 private:
  bool Fill();
  // False if the header that `byte` continues is too long to be parsed.
  bool AdmitHeaderByte(char byte);
  // After a transfer that gave `result`, waits until it can be tried again.
  bool AwaitRetry(ssize_t result, int16_t events);

  Descriptor socket_;
  const Dispatcher& dispatcher_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  absl::Time deadline_;
  size_t line_bytes_ = 0;
  std::optional<std::string> header_;  // The current line, until the body.
  std::array<char, 16384> buffer_;
  absl::string_view unread_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_HTTP_SOCKET_H_
