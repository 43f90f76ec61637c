#include "storage/sql/tokens.h"

#include "base/status.h"

namespace fleetprof::sql {

absl::StatusOr<TokenChanges> ReadTokens(Connection& connection, uint64_t mark) {
  Rows rows = connection.Query(
      "SELECT sha256, token, change FROM tokens WHERE change > ?1 "
      "ORDER BY change",
      static_cast<int64_t>(mark));
  TokenChanges changes = {.mark = mark};
  while (rows.Next()) {
    RETURN_IF_ERROR(
        ParseColumn(rows.Text(1), &changes.tokens[std::string(rows.Text(0))]));
    changes.mark = rows.Integer(2);
  }
  RETURN_IF_ERROR(rows.status());
  return changes;
}

absl::Status WriteToken(Transaction& transaction, const std::string& sha256,
                        const v1::Token& token, absl::Status* refusal) {
  Connection& connection = transaction.connection();
  const std::string valid_name = token.has_revoke_time() ? "" : token.name();
  if (!valid_name.empty()) {
    ASSIGN_OR_RETURN(
        const int64_t others,
        connection.Integer("SELECT count(*) FROM tokens "
                           "WHERE valid_name = ?1 AND sha256 != ?2",
                           valid_name, sha256));
    if (others > 0) {
      *refusal =
          absl::AlreadyExistsError("there is a token named " + valid_name);
      return absl::OkStatus();
    }
  }
  return connection.Execute(
      "INSERT INTO tokens AS old VALUES (?1, ?2, ?3, ?4) ON CONFLICT (sha256) "
      "DO UPDATE SET valid_name = ?2, change = ?3, token = ?4 "
      "WHERE length(old.valid_name) > 0",
      sha256, valid_name, ++transaction.state().token_changes,
      Blob{token.SerializeAsString()});
}

}  // namespace fleetprof::sql
