#ifndef FLEETPROF_SERVER_ROUTER_H_
#define FLEETPROF_SERVER_ROUTER_H_

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"

namespace fleetprof {

// Who is making a request.
struct Caller {
  std::string client;  // What rates and shares of memory are counted by.
  std::string device;  // If set, the only device that it may report for.
  // True once its token is revoked. Null if it needed none.
  std::shared_ptr<const std::atomic<bool>> revoked;
  std::string token_name;  // Empty if it needed none.
};

// One request in progress, over gRPC or HTTP. One thread may write while
// another reads.
class Call {
 public:
  virtual ~Call() = default;

  // Reads the next request: OUT_OF_RANGE if the client has sent its last.
  virtual absl::Status Read(google::protobuf::Message* request) = 0;
  virtual absl::Status Write(const google::protobuf::Message& response) = 0;
  // Not OK once the deadline has passed, the client has gone or the server is
  // stopping. Long work asks between steps.
  virtual absl::Status Alive() = 0;

  // Writes `data` as Chunks.
  absl::Status WriteChunks(absl::string_view data);

  // UNAUTHENTICATED once the caller's token has been revoked.
  absl::Status StillAdmitted() const;

  Caller caller;
};

// The code behind each RPC of services.proto. gRPC and HTTP both serve it.
//
//   router.AddUnary<v1::GetRunRequest>(
//       "Query/GetRun", [&store](const v1::GetRunRequest& request, Call&) {
//         return GetRun(store, request);  // An absl::StatusOr<v1::RunReport>.
//       });
class Router {
 public:
  using Handler = std::function<absl::Status(Call&)>;
  struct Route {
    const google::protobuf::MethodDescriptor* method = nullptr;
    Handler handler;
  };

  // For a handler that reads and writes by itself.
  void Add(const std::string& name, Handler handler);

  // `handler` takes the request and the Call, writes, and returns a Status.
  template <typename Request, typename Function>
  void AddStreaming(const std::string& name, Function handler) {
    Add(name, [handler = std::move(handler)](Call& call) -> absl::Status {
      Request request;
      RETURN_IF_ERROR(call.Read(&request));
      return handler(request, call);
    });
  }

  // `handler` takes the request and the Call, and returns a StatusOr.
  template <typename Request, typename Function>
  void AddUnary(const std::string& name, Function handler) {
    AddStreaming<Request>(name,
                          [handler = std::move(handler)](
                              Request& request, Call& call) -> absl::Status {
                            ASSIGN_OR_RETURN(auto response,
                                             handler(request, call));
                            return call.Write(response);
                          });
  }

  // By name, as "Query/GetRun".
  const std::map<std::string, Route>& routes() const { return routes_; }

 private:
  std::map<std::string, Route> routes_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_ROUTER_H_
