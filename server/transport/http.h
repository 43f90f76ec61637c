#ifndef FLEETPROF_SERVER_TRANSPORT_HTTP_H_
#define FLEETPROF_SERVER_TRANSPORT_HTTP_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "server/transport/parameters.h"

// What HTTP connections and the routes that answer them know of each other.
namespace fleetprof {

struct HttpRequest {
  // Empty if there is none. `name` is in lower case.
  std::string Header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }

  std::string method;
  std::string path;  // Decoded, as are the parameters.
  Parameters parameters;
  std::map<std::string, std::string> headers;
  uint64_t content_length = 0;  // 0 if it is not stated.
  std::string client;           // Its address, without the port.
};

struct HttpHead {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers;
};

// Takes a response: either Send, or Begin, any number of Write, and End.
class HttpResponder {
 public:
  virtual ~HttpResponder() = default;

  virtual void Send(HttpHead head, std::string body) = 0;

  virtual void Begin(HttpHead head) = 0;
  // Waits for a slow client. False if it has gone.
  virtual bool Write(absl::string_view piece) = 0;
  // One that is not `whole` lacks its last chunk, which clients notice.
  virtual void End(bool whole) = 0;

  virtual bool ClientHasGone() const = 0;
};

// Answers one request. Its functions may wait, and are called one at a time.
struct HttpHandler {
  // Takes the next piece of the body. If it is null, there may be none.
  std::function<absl::Status(std::string)> take;
  // Called after the body. If it fails it must not have begun a response.
  std::function<absl::Status(HttpResponder&)> answer;
};

class HttpRoutes {
 public:
  virtual ~HttpRoutes() = default;

  // It may wait for the store. `request` outlives the handler.
  virtual absl::StatusOr<HttpHandler> Find(const HttpRequest& request) = 0;

  virtual void SendError(const HttpRequest& request, const absl::Status& status,
                         HttpResponder& responder) = 0;

  // That every response has.
  virtual std::vector<std::pair<std::string, std::string>> UsualHeaders() = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_HTTP_H_
