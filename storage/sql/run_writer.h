#ifndef FLEETPROF_STORAGE_SQL_RUN_WRITER_H_
#define FLEETPROF_STORAGE_SQL_RUN_WRITER_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "storage/encoded_run.h"
#include "storage/run_store.h"
#include "storage/sql/transaction.h"

// The statements that change runs, as RunStore describes them. A failure undoes
// the whole transaction, so what one caller did wrong is a `refusal` instead.
namespace fleetprof::sql {

// A run on its way into the store.
struct Arrival {
  EncodedRun encoded;
  // Where `encoded.original` went, if it did.
  std::optional<BlobName> original;
  absl::StatusOr<PutResult> result = absl::UnknownError("not yet written");
  PutCallback done;
};

// Sets each one's result.
absl::Status PutRuns(Transaction& transaction, absl::Span<Arrival> arrivals);
absl::Status Reindex(Transaction& transaction,
                     absl::Span<const Arrival> arrivals, absl::Status* refusal);
absl::Status DeleteRuns(Transaction& transaction,
                        absl::Span<const Sequence> runs);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_RUN_WRITER_H_
