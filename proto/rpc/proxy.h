#ifndef FLEETPROF_PROTO_RPC_PROXY_H_
#define FLEETPROF_PROTO_RPC_PROXY_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

// What may stand between a client and the server: a forward proxy that the
// environment names, or a reverse proxy such as nginx.
namespace fleetprof {

struct ForwardProxy {
  std::string url;
  std::string shown;  // For messages: where it is and who says so, no password.
};

// Whether a gRPC address is one of this machine, going by its text.
bool IsOnThisMachine(absl::string_view address);

// The proxy through which to reach a gRPC address, if any. It follows the
// variables that gRPC documents, but this machine is always reached directly.
std::optional<ForwardProxy> ForwardProxyFor(absl::string_view address);

// Rewords the end of a call that a reverse proxy answered with an HTTP error.
// Any other status is returned as it is.
absl::Status ExplainHttpError(absl::string_view address,
                              const absl::Status& status);

// Whether a reverse proxy answered a call that was still sending. gRPC may then
// lose the answer.
bool WasAnsweredEarlyByProxy(const absl::Status& status);

absl::Status TooLargeForProxy(absl::string_view address);

// Whether a reverse proxy refused the call for its size. Its limit counts all
// that one call sends.
bool IsTooLargeForProxy(const absl::Status& status);

// Whether it may have. Once an answer has passed, a proxy can only reset the
// call, as it does for other troubles. A call with one run and no earlier
// answer tells them apart.
bool MayBeTooLargeForProxy(const absl::Status& status);

}  // namespace fleetprof

#endif  // FLEETPROF_PROTO_RPC_PROXY_H_
