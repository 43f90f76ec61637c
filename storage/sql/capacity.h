#ifndef FLEETPROF_STORAGE_SQL_CAPACITY_H_
#define FLEETPROF_STORAGE_SQL_CAPACITY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/encoded_run.h"
#include "storage/sql/artifacts.h"
#include "storage/sql/engine.h"
#include "storage/sql/options.h"
#include "storage/sql/pool.h"

namespace fleetprof::sql {

// The store's size, and what could never fit in StoreOptions::max_bytes however
// many runs were deleted for it. That is INVALID_ARGUMENT. Safe to call from
// any thread.
class Capacity {
 public:
  Capacity(const StoreOptions& options, Engine& engine, Pool& lookups,
           Pool& scans)
      : options_(options), engine_(engine), lookups_(lookups), scans_(scans) {}

  // As in UpkeepStore.
  StoreSize Size();
  absl::StatusOr<uint64_t> SizeWithOnly(const std::vector<RunFilter>& kept);

  // Whether what could be done without leaves room for runs.
  bool HasRoomToSpare(uint64_t bytes);

  // A file of which `bytes` have come. Once it is `whole`, pinned runs count.
  absl::Status AdmitFile(uint64_t bytes, bool whole);
  absl::Status AdmitRun(const EncodedRun& encoded) const;
  absl::Status AdmitAttachments(const Artifacts& artifacts,
                                const std::vector<std::string>& run_ids);

 private:
  StoreSize Measure(Connection* connection);
  bool Fits(uint64_t bytes) const;
  absl::Status Refusal(absl::string_view subject) const;

  const StoreOptions& options_;
  Engine& engine_;
  Pool& lookups_;
  Pool& scans_;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_CAPACITY_H_
