#ifndef FLEETPROF_STORAGE_LOOKUP_H_
#define FLEETPROF_STORAGE_LOOKUP_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "storage/store.h"

// Reads that are the same for every engine. `store` must outlive the results.
namespace fleetprof {

// Rebuilds and decodes the run with that id or unique prefix.
absl::StatusOr<LoadedRun> LoadStoredRun(Store& store, const std::string& id);

ArtifactReader StoredArtifacts(ArtifactStore& store);

// Says why `filter` matches no run, naming label values that are close.
std::string ExplainNoMatch(RunStore& store, const RunFilter& filter);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_LOOKUP_H_
