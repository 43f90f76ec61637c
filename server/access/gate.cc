#include "server/access/gate.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/address.h"
#include "base/status.h"

namespace fleetprof {
namespace {

std::string SecretIn(absl::string_view authorization) {
  const absl::string_view scheme =
      authorization.substr(0, authorization.find(' '));
  const absl::string_view value =
      absl::StripAsciiWhitespace(authorization.substr(scheme.size()));
  if (absl::EqualsIgnoreCase(scheme, "Bearer")) return std::string(value);
  std::string pair;
  if (absl::EqualsIgnoreCase(scheme, "Basic") &&
      absl::Base64Unescape(value, &pair)) {
    return pair.substr(pair.find(':') + 1);
  }
  return "";
}

}  // namespace

absl::StatusOr<Caller> Gate::Identify(const Credentials& credentials,
                                      v1::Token::Role needed) {
  // Even a server without tokens is administered only from its own machine.
  if (credentials.local_admin ||
      (!tokens_.InUse() &&
       (needed != v1::Token::ROLE_ADMIN || IsLoopback(credentials.address)))) {
    return Caller{.client = credentials.address};
  }
  const std::string secret = SecretIn(credentials.authorization);
  if (secret.empty()) {
    return absl::UnauthenticatedError(
        "the server needs a token with the role " + RoleName(needed) +
        "; set FLEETPROF_TOKEN, or send it as a bearer token");
  }
  const std::optional<Tokens::Entry> entry = tokens_.Find(secret);
  if (!entry) return absl::UnauthenticatedError("the token is not known");
  if (*entry->revoked) {
    return absl::UnauthenticatedError("the token has been revoked");
  }
  const v1::Token& token = entry->token;
  if (!HasRole(token, needed)) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the token ", token.name(),
        token.roles_size() > 1 ? " has the roles " : " has the role ",
        RoleNames(token), ", and this needs ", RoleName(needed)));
  }
  // A whole farm may share one token, or one address.
  return Caller{.client = absl::StrCat(token.name(), "@", credentials.address),
                .device = token.device(),
                .revoked = entry->revoked,
                .token_name = token.name()};
}

absl::StatusOr<Caller> Gate::Admit(const Credentials& credentials,
                                   v1::Token::Role needed) {
  ASSIGN_OR_RETURN(Caller caller, Identify(credentials, needed));
  RETURN_IF_ERROR(rate_.Take(caller.client, absl::Now()));
  return caller;
}

absl::StatusOr<Caller> Gate::Admit(const Credentials& credentials,
                                   const Router::Route& route) {
  const std::string& service = route.method->service()->name();
  v1::Token::Role needed = v1::Token::ROLE_ADMIN;
  if (service == "Ingest") needed = v1::Token::ROLE_PUSH;
  if (service == "Query") needed = v1::Token::ROLE_READ;
  ASSIGN_OR_RETURN(Caller caller, Admit(credentials, needed));
  if (!caller.device.empty() && route.method->name() == "Attach") {
    return absl::PermissionDeniedError(
        "a token that is tied to a device cannot attach files to stored runs");
  }
  return caller;
}

}  // namespace fleetprof
