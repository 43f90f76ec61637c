#ifndef FLEETPROF_STORAGE_LOOKUP_H_
#define FLEETPROF_STORAGE_LOOKUP_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "storage/store.h"

// Reads that are the same for every engine. `store` must outlive the results.
namespace fleetprof {

// Rebuilds and decodes the run with that whole id.
absl::StatusOr<LoadedRun> LoadStoredRun(Store& store, const std::string& id);
// The same for a unique prefix, as users may give.
absl::StatusOr<LoadedRun> FindAndLoadRun(Store& store, const std::string& id);
// The same for one that was read, and has been given its program's artifacts.
absl::StatusOr<LoadedRun> LoadEncodedRun(EncodedRun encoded,
                                         const ArtifactReader& artifacts);

// Puts a build's whole name in place of the first digits of a commit's hash.
// INVALID_ARGUMENT if several builds begin so.
absl::StatusOr<Selector> CompleteBuildNames(BuildStore& store,
                                            Selector selector);

// As RunFilter::From, with such names completed.
absl::StatusOr<RunFilter> FilterOf(BuildStore& store,
                                   const v1::RunSelection& selection);

ArtifactReader StoredArtifacts(ArtifactStore& store);

// Shows the matching runs, oldest first, until `visit` fails. No read is open
// meanwhile, so it may use the store. A listing that fails still shows the runs
// before the failure.
absl::Status VisitBetweenReads(
    RunStore& store, RunFilter filter,
    absl::FunctionRef<absl::Status(const v1::Run&)> visit);

// Says why `filter` matches no run, naming label values that are close.
std::string ExplainNoMatch(RunStore& store, const RunFilter& filter);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_LOOKUP_H_
