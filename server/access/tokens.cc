#include "server/access/tokens.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/status.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kLoadPause = absl::Milliseconds(5);

absl::Status ValidateToken(const v1::Token& token) {
  if (token.name().empty() || token.name().size() > kMaxLabelValueBytes ||
      token.device().size() > kMaxLabelValueBytes) {
    return Invalid("a token needs a name; it and the device have up to ",
                   kMaxLabelValueBytes, " bytes");
  }
  if (token.roles().empty() ||
      !std::ranges::all_of(token.roles(), [](int role) {
        return role != v1::Token::ROLE_UNSPECIFIED &&
               v1::Token::Role_IsValid(role);
      })) {
    return Invalid("a token needs a role: push, read or admin");
  }
  if (!token.device().empty() &&
      (token.roles_size() > 1 || token.role() != v1::Token::ROLE_PUSH)) {
    return Invalid(
        "only a token with push as its one role can be tied to a device");
  }
  return absl::OkStatus();
}

// A request or a stored token may have `role`, `roles` or both.
v1::Token WithRolesJoined(v1::Token token) {
  std::set<int> roles(token.roles().begin(), token.roles().end());
  if (token.role() != v1::Token::ROLE_UNSPECIFIED) roles.insert(token.role());
  token.mutable_roles()->Assign(roles.begin(), roles.end());
  if (!roles.empty()) token.set_role(token.roles(0));
  return token;
}

}  // namespace

std::string RoleNames(const v1::Token& token) {
  return absl::StrJoin(token.roles(), ",", [](std::string* out, int role) {
    *out += RoleName(static_cast<v1::Token::Role>(role));
  });
}

bool HasRole(const v1::Token& token, v1::Token::Role role) {
  return std::ranges::any_of(token.roles(), [role](int own) {
    return own == role || own == v1::Token::ROLE_ADMIN;
  });
}

std::string RoleName(v1::Token::Role role) {
  return absl::AsciiStrToLower(
      absl::StripPrefix(v1::Token::Role_Name(role), "ROLE_"));
}

absl::Status Tokens::Load() {
  const absl::MutexLock lock(&load_mu_);
  return LoadChanges();
}

absl::Status Tokens::LoadChanges() {
  next_load_ = absl::Now() + kLoadPause;
  ASSIGN_OR_RETURN(const TokenChanges changes, store_.TokensSince(mark_));
  for (const auto& [sha256, token] : changes.tokens) Remember(sha256, token);
  mark_ = changes.mark;
  return absl::OkStatus();
}

void Tokens::Remember(const std::string& sha256, const v1::Token& token) {
  const absl::MutexLock lock(&mu_);
  Entry& entry = by_hash_[sha256];
  if (entry.token.has_revoke_time()) return;  // This is older news.
  entry.token = WithRolesJoined(token);
  if (entry.revoked == nullptr) {
    entry.revoked = std::make_shared<std::atomic<bool>>();
  }
  *entry.revoked = token.has_revoke_time();
}

std::optional<std::pair<std::string, v1::Token>> Tokens::Named(
    const std::string& name) {
  const absl::MutexLock lock(&mu_);
  for (const auto& [sha256, entry] : by_hash_) {
    if (entry.token.name() == name && !*entry.revoked) {
      return std::pair(sha256, entry.token);
    }
  }
  return std::nullopt;
}

absl::StatusOr<v1::CreateTokenResponse> Tokens::Create(v1::Token token) {
  token = WithRolesJoined(std::move(token));
  RETURN_IF_ERROR(ValidateToken(token));
  token.clear_revoke_time();
  *token.mutable_create_time() = ToTimestamp(absl::Now());
  // With 256 random bits, a plain hash is as good as a slow one.
  v1::CreateTokenResponse response;
  response.set_secret("fpt_" + RandomId() + RandomId());
  const std::string sha256 = Sha256Hex(response.secret());
  RETURN_IF_ERROR(store_.PutToken(sha256, token));
  Remember(sha256, token);
  LogInfo("token made", {{"name", token.name()}, {"role", RoleNames(token)}});
  *response.mutable_token() = std::move(token);
  return response;
}

absl::StatusOr<v1::Token> Tokens::Revoke(const std::string& name) {
  RETURN_IF_ERROR(Load());
  auto named = Named(name);
  if (!named) return absl::NotFoundError("no valid token is named " + name);
  auto& [sha256, token] = *named;
  *token.mutable_revoke_time() = ToTimestamp(absl::Now());
  RETURN_IF_ERROR(store_.PutToken(sha256, token));
  Remember(sha256, token);
  LogInfo("token revoked", {{"name", name}});
  return token;
}

v1::ListTokensResponse Tokens::List() {
  Load().IgnoreError();  // What is known is still worth showing.
  v1::ListTokensResponse response;
  const absl::MutexLock lock(&mu_);
  for (const auto& [sha256, entry] : by_hash_) {
    *response.add_tokens() = entry.token;
  }
  auto& tokens = *response.mutable_tokens();
  std::sort(tokens.pointer_begin(), tokens.pointer_end(),
            [](const v1::Token* a, const v1::Token* b) {
              return std::pair(a->name(), FromTimestamp(a->create_time())) <
                     std::pair(b->name(), FromTimestamp(b->create_time()));
            });
  return response;
}

bool Tokens::InUse() {
  const absl::MutexLock lock(&mu_);
  return !by_hash_.empty();
}

std::optional<Tokens::Entry> Tokens::Find(absl::string_view secret) {
  const std::string sha256 = Sha256Hex(secret);
  if (std::optional<Entry> entry = Known(sha256)) return entry;
  // Another server may just have made it. Wrong tokens must not queue up for
  // the store, so few calls get to ask.
  if (load_mu_.TryLock()) {
    if (absl::Now() >= next_load_) LoadChanges().IgnoreError();
    load_mu_.Unlock();
  }
  return Known(sha256);
}

std::optional<Tokens::Entry> Tokens::Known(const std::string& sha256) {
  const absl::MutexLock lock(&mu_);
  const auto found = by_hash_.find(sha256);
  if (found == by_hash_.end()) return std::nullopt;
  return found->second;
}

}  // namespace fleetprof
