#include "server/transport/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {
namespace {

absl::Status Check(int result, const std::string& path, const char* expected) {
  if (result == 1) return absl::OkStatus();
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return Invalid(path, ": not ", expected, " (", reason ? reason : "unreadable",
                 ")");
}

}  // namespace

absl::StatusOr<Tls> Tls::Load(const TlsFiles& files) {
  Tls tls;
  if (files.cert.empty() && files.key.empty() && files.client_ca.empty()) {
    return tls;
  }
  if (files.cert.empty() || files.key.empty()) {
    return Invalid("TLS needs both --tls-cert and --tls-key");
  }
  ASSIGN_OR_RETURN(tls.pem.cert, ReadFile(files.cert, kMiB));
  ASSIGN_OR_RETURN(tls.pem.key, ReadFile(files.key, kMiB));
  SSL_CTX* context = SSL_CTX_new(TLS_server_method());
  tls.context.reset(context, SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  RETURN_IF_ERROR(
      Check(SSL_CTX_use_certificate_chain_file(context, files.cert.c_str()),
            files.cert, "a PEM certificate"));
  RETURN_IF_ERROR(Check(
      SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM),
      files.key, "the certificate's PEM key"));
  RETURN_IF_ERROR(Check(SSL_CTX_check_private_key(context), files.key,
                        "the certificate's key"));
  if (files.client_ca.empty()) return tls;
  ASSIGN_OR_RETURN(tls.pem.client_ca, ReadFile(files.client_ca, 16 * kMiB));
  RETURN_IF_ERROR(
      Check(SSL_CTX_load_verify_file(context, files.client_ca.c_str()),
            files.client_ca, "a PEM certificate"));
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                     nullptr);
  return tls;
}

}  // namespace fleetprof
