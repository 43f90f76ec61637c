#ifndef FLEETPROF_SERVER_TRANSPORT_HTTP_READER_H_
#define FLEETPROF_SERVER_TRANSPORT_HTTP_READER_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/transport/http.h"

namespace fleetprof {

// Finds the requests in what a client sends. Bad input is INVALID_ARGUMENT.
class HttpReader {
 public:
  HttpReader();
  ~HttpReader();

  void Add(absl::string_view bytes) {
    unread_.append(bytes.data(), bytes.size());
  }

  // Starts on the next request. Nothing until all of its headers have come.
  absl::StatusOr<std::optional<HttpRequest>> TakeHead();
  // As much of its body as has come, which may be none.
  absl::StatusOr<std::string> TakeBody();

  bool has_whole_request() const;
  bool keeps_alive() const;
  bool takes_chunks() const;

  // The words that go with a status code.
  static std::string ReasonOf(int status);

 private:
  class Parser;

  absl::Status Parse();

  std::unique_ptr<Parser> parser_;
  std::string unread_;
  size_t searched_ = 0;  // For the end of the headers.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_HTTP_READER_H_
