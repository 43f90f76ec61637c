#ifndef FLEETPROF_STORAGE_TOKEN_STORE_H_
#define FLEETPROF_STORAGE_TOKEN_STORE_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "fleetprof/v1/admin.pb.h"

namespace fleetprof {

struct TokenChanges {
  std::map<std::string, v1::Token> tokens;  // By the SHA-256 of their secrets.
  uint64_t mark = 0;                        // Asks for the changes after these.
};

// Bearer tokens, without their secrets.
class TokenStore {
 public:
  virtual ~TokenStore() = default;

  // Adds or revokes a token; one that is revoked stays so. ALREADY_EXISTS if
  // another valid one has its name.
  virtual absl::Status PutToken(const std::string& sha256,
                                const v1::Token& token) = 0;
  // What any server added or revoked since `mark`, which is 0 at first.
  virtual absl::StatusOr<TokenChanges> TokensSince(uint64_t mark) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_TOKEN_STORE_H_
