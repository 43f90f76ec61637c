#ifndef FLEETPROF_SERVER_TABLES_EVENT_LOADER_H_
#define FLEETPROF_SERVER_TABLES_EVENT_LOADER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "base/cache.h"
#include "storage/store.h"

namespace fleetprof {

// Loads the events of stored runs. A dump that is stored as the skeleton and
// layout of an earlier one differs from it only in its times, so it is not
// rebuilt and decoded. For one thread.
class EventLoader {
 public:
  explicit EventLoader(Store& store) : store_(store) {}

  // As LoadStoredRun, but it may lack the payload, debug buffer and reports.
  absl::StatusOr<LoadedRun> Load(const std::string& id);

 private:
  absl::StatusOr<Attachment> Read(const v1::Artifact& artifact);

  Store& store_;
  Cache<LoadedRun> models_;  // Without attachments, and by their shared parts.
  std::vector<Attachment>
      at_hand_;  // The last run's, which the next may share.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TABLES_EVENT_LOADER_H_
