#ifndef FLEETPROF_STORAGE_SQL_ARTIFACTS_H_
#define FLEETPROF_STORAGE_SQL_ARTIFACTS_H_

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "storage/artifact_store.h"
#include "storage/sql/run_row.h"
#include "storage/sql/transaction.h"

// The statements that tie artifacts to runs and programs.
namespace fleetprof::sql {

// How long an upload that no run uses yet is kept.
inline constexpr absl::Duration kUnusedArtifactLife = absl::Hours(7 * 24);

using Artifacts = google::protobuf::RepeatedPtrField<v1::Artifact>;

absl::StatusOr<Names> StoredAmong(Connection& connection, const Names& hashes);
// FAILED_PRECONDITION unless all of `artifacts` are in `stored`.
absl::Status Require(const Artifacts& artifacts, const Names& stored);
// Those of `artifacts` that `run` does not have.
Artifacts MissingFrom(const v1::Run& run, const Artifacts& artifacts);

// Ties artifacts to runs, and to the programs that they name.
class Links {
 public:
  void Add(Sequence run, const v1::Artifact& artifact);
  // Also puts them in the row's summary.
  void AddTo(StoredRow* row, const Artifacts& artifacts);
  // Makes way for these in place of the programs' artifacts of the same kinds.
  absl::Status Displace(Connection& connection) const;
  absl::Status Write(Transaction& transaction) const;

 private:
  std::set<std::pair<Sequence, std::string>> runs_;
  std::map<std::pair<std::string, int>, v1::Artifact> programs_;
};

absl::Status Attach(Transaction& transaction, const Artifacts& artifacts,
                    absl::Span<const std::string> run_ids,
                    absl::Status* refusal);

// The artifacts that serve programs.
absl::StatusOr<std::vector<v1::Artifact>> ReadProgramArtifacts(
    Connection& connection);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_ARTIFACTS_H_
