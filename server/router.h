#ifndef FLEETPROF_SERVER_ROUTER_H_
#define FLEETPROF_SERVER_ROUTER_H_

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "server/call.h"
#include "server/session.h"

namespace fleetprof {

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
    Handler handler;  // It has one of these two.
    SessionMaker session;
  };

  // For gRPC alone. It is the only way to take a stream of requests.
  void AddSession(const std::string& name, SessionMaker session) {
    Add(name).session = std::move(session);
  }

  // `handler` takes the request and the Call, writes, and returns a Status.
  template <typename Request, typename Function>
  void AddStreaming(const std::string& name, Function handler) {
    Add(name).handler = [handler =
                             std::move(handler)](Call& call) -> absl::Status {
      Request request;
      RETURN_IF_ERROR(call.Read(&request));
      return handler(request, call);
    };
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
  Route& Add(const std::string& name);

  std::map<std::string, Route> routes_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_ROUTER_H_
