#ifndef FLEETPROF_SERVER_ACCESS_TOKENS_H_
#define FLEETPROF_SERVER_ACCESS_TOKENS_H_

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "fleetprof/v1/admin.pb.h"
#include "storage/token_store.h"

namespace fleetprof {

// The store's tokens, held in memory. Safe to call from any thread.
class Tokens {
 public:
  struct Entry {
    v1::Token token;
    std::shared_ptr<std::atomic<bool>> revoked;
  };

  explicit Tokens(TokenStore& store) : store_(store) {}
  // Takes in what any server has changed. Call it at the start, and often.
  absl::Status Load() ABSL_LOCKS_EXCLUDED(load_mu_, mu_);

  absl::StatusOr<v1::CreateTokenResponse> Create(v1::Token token)
      ABSL_LOCKS_EXCLUDED(load_mu_, mu_);
  absl::StatusOr<v1::Token> Revoke(const std::string& name)
      ABSL_LOCKS_EXCLUDED(load_mu_, mu_);
  v1::ListTokensResponse List() ABSL_LOCKS_EXCLUDED(mu_);

  // True once a token was ever made. Revoking the last does not open the door.
  bool InUse() ABSL_LOCKS_EXCLUDED(mu_);
  std::optional<Entry> Find(absl::string_view secret) ABSL_LOCKS_EXCLUDED(mu_);
  // The hash and record of the valid token with that name.
  std::optional<std::pair<std::string, v1::Token>> Named(
      const std::string& name) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  absl::Status LoadChanges() ABSL_EXCLUSIVE_LOCKS_REQUIRED(load_mu_);
  std::optional<Entry> Known(const std::string& sha256)
      ABSL_LOCKS_EXCLUDED(mu_);
  void Remember(const std::string& sha256, const v1::Token& token)
      ABSL_LOCKS_EXCLUDED(mu_);

  TokenStore& store_;
  absl::Mutex load_mu_ ABSL_ACQUIRED_BEFORE(mu_);  // Held across a read.
  uint64_t mark_ ABSL_GUARDED_BY(load_mu_) = 0;
  absl::Time next_load_ ABSL_GUARDED_BY(load_mu_);
  absl::Mutex mu_;
  std::map<std::string, Entry> by_hash_ ABSL_GUARDED_BY(mu_);
};

// "push", "read" or "admin".
std::string RoleName(v1::Token::Role role);
// As "push,read".
std::string RoleNames(const v1::Token& token);
// An admin has every role.
bool HasRole(const v1::Token& token, v1::Token::Role role);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_ACCESS_TOKENS_H_
