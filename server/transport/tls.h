#ifndef FLEETPROF_SERVER_TRANSPORT_TLS_H_
#define FLEETPROF_SERVER_TRANSPORT_TLS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"

struct ssl_ctx_st;

namespace fleetprof {

// Paths of PEM files. With `client_ca`, every client needs a certificate.
struct TlsFiles {
  std::string cert;
  std::string key;
  std::string client_ca;
};

// The server's identity, in the forms that gRPC and HTTP take.
struct Tls {
  // A failure names the file and the cause.
  static absl::StatusOr<Tls> Load(const TlsFiles& files);

  bool enabled() const { return context != nullptr; }

  TlsFiles pem;  // The files' contents.
  std::shared_ptr<ssl_ctx_st> context;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_TLS_H_
