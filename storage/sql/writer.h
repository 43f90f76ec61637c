#ifndef FLEETPROF_STORAGE_SQL_WRITER_H_
#define FLEETPROF_STORAGE_SQL_WRITER_H_

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "storage/encoded_run.h"
#include "storage/run_store.h"
#include "storage/sql/transaction.h"

// The statements that change runs, as RunStore describes them. A failure undoes
// the whole transaction, so what one caller did wrong is a `refusal` instead.
namespace fleetprof::sql {

// How long an upload that no run uses yet is kept.
inline constexpr absl::Duration kUnusedArtifactLife = absl::Hours(7 * 24);

// A run on its way into the store.
struct Arrival {
  EncodedRun encoded;
  std::optional<BlobName>
      original;  // Where `encoded.original` went, if it did.
  absl::StatusOr<PutResult> result = absl::UnknownError("not yet written");
  std::promise<absl::StatusOr<PutResult>> promise;
};

// Sets each one's result.
absl::Status PutRuns(Transaction& transaction, absl::Span<Arrival> arrivals);
absl::Status Reindex(Transaction& transaction, const Arrival& arrival,
                     absl::Status* refusal);
absl::Status Attach(Transaction& transaction,
                    const std::vector<v1::Artifact>& artifacts,
                    const std::vector<std::string>& run_ids,
                    absl::Status* refusal);
absl::Status DeleteRuns(Transaction& transaction,
                        absl::Span<const Sequence> runs);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_WRITER_H_
