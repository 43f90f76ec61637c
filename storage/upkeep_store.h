#ifndef FLEETPROF_STORAGE_UPKEEP_STORE_H_
#define FLEETPROF_STORAGE_UPKEEP_STORE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "storage/run_store.h"

namespace fleetprof {

struct StoreSize {
  uint64_t database_bytes = 0;
  uint64_t artifact_bytes = 0;
  // Both, without free pages and the log, which deleting runs does not shrink.
  uint64_t live_bytes = 0;
  // Both are 0 if the store is on other machines.
  uint64_t free_disk_bytes = 0;
  uint64_t total_disk_bytes = 0;
};

// The store as a whole: its space, its copies and its health.
class UpkeepStore {
 public:
  virtual ~UpkeepStore() = default;

  // Removes what no run uses any longer, and retired devices without runs
  // that were last seen before `forget_before`, and gives the disk space back.
  virtual absl::Status Reclaim(absl::Time forget_before) = 0;
  // Copies the runs that are stored now to a missing or empty folder, which
  // then opens as a SQLite store. Gives the number of runs in it.
  virtual absl::StatusOr<int64_t> BackUp(const std::string& folder) = 0;
  // What is wrong with the engine's own tables and indexes.
  virtual absl::StatusOr<std::vector<std::string>> CheckIndex() = 0;

  virtual StoreSize Size() = 0;
  // About what `live_bytes` would be if only the runs that match any of `kept`
  // were left, with what they use.
  virtual absl::StatusOr<uint64_t> SizeWithOnly(
      const std::vector<RunFilter>& kept) = 0;
  // Not OK while writes fail.
  virtual absl::Status Health() = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_UPKEEP_STORE_H_
