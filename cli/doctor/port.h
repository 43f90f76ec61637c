#ifndef FLEETPROF_CLI_DOCTOR_PORT_H_
#define FLEETPROF_CLI_DOCTOR_PORT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "proto/rpc/channel.h"

// gRPC says only that it failed to connect. These find out why. They send no
// token.
namespace fleetprof::doctor {

struct Handshake {
  enum class Result : uint8_t {
    kUnknownHost,
    kUnreachable,
    kNoTls,      // Something listens, and speaks no TLS or refuses ours.
    kUntrusted,  // Its certificate is not accepted.
    kBadFiles,   // Ours cannot be used.
    kTrusted,
    kUnknown,
  };
  Result result = Result::kUnknown;
  std::string reason;
  std::optional<absl::Time> expiry;  // Of a trusted certificate.
};

// Tries TLS with `options.address`, whether or not `options` ask for it.
Handshake TryHandshake(const ChannelOptions& options);

// Whether the web page's port is there.
bool ServesHttp(const ChannelOptions& options, bool with_tls);

}  // namespace fleetprof::doctor

#endif  // FLEETPROF_CLI_DOCTOR_PORT_H_
