#ifndef FLEETPROF_STORAGE_SQL_CATALOG_H_
#define FLEETPROF_STORAGE_SQL_CATALOG_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/run_store.h"
#include "storage/sql/connection.h"
#include "storage/sql/transaction.h"

// The statements for what is kept beside runs, as RunStore describes them.
namespace fleetprof::sql {

absl::StatusOr<std::vector<v1::DeviceContact>> ReadDevices(
    Connection& connection);
absl::StatusOr<Edits> ReadEdits(Connection& connection, uint64_t mark);
// The artifacts that serve programs.
absl::StatusOr<std::vector<v1::Artifact>> ReadProgramArtifacts(
    Connection& connection);

absl::StatusOr<TokenChanges> ReadTokens(Connection& connection, uint64_t mark);
absl::Status WriteToken(Transaction& transaction, const std::string& sha256,
                        const v1::Token& token, absl::Status* refusal);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_CATALOG_H_
