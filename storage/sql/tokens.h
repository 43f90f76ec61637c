#ifndef FLEETPROF_STORAGE_SQL_TOKENS_H_
#define FLEETPROF_STORAGE_SQL_TOKENS_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "storage/sql/transaction.h"
#include "storage/token_store.h"

// The statements behind TokenStore.
namespace fleetprof::sql {

absl::StatusOr<TokenChanges> ReadTokens(Connection& connection, uint64_t mark);
absl::Status WriteToken(Transaction& transaction, const std::string& sha256,
                        const v1::Token& token, absl::Status* refusal);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_TOKENS_H_
