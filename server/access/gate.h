#ifndef FLEETPROF_SERVER_ACCESS_GATE_H_
#define FLEETPROF_SERVER_ACCESS_GATE_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/access/quotas.h"
#include "server/access/tokens.h"
#include "server/router.h"

namespace fleetprof {

// What a request shows of its sender.
struct Credentials {
  std::string address;  // Without the port.
  // The value of the header "Authorization": a bearer token or, as a browser
  // sends it, any user name with the token as the password.
  absl::string_view authorization;
  bool local_admin = false;  // It came through the socket in the data folder.
};

// Decides who may make a request, for gRPC and HTTP alike.
class Gate {
 public:
  Gate(Tokens& tokens, RateLimit& rate) : tokens_(tokens), rate_(rate) {}

  // UNAUTHENTICATED, PERMISSION_DENIED, or RESOURCE_EXHAUSTED with a delay.
  absl::StatusOr<Caller> Admit(const Credentials& credentials,
                               v1::Token::Role needed);
  absl::StatusOr<Caller> Admit(const Credentials& credentials,
                               const Router::Route& route);

 private:
  absl::StatusOr<Caller> Identify(const Credentials& credentials,
                                  v1::Token::Role needed);

  Tokens& tokens_;
  RateLimit& rate_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_ACCESS_GATE_H_
