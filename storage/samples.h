#ifndef FLEETPROF_STORAGE_SAMPLES_H_
#define FLEETPROF_STORAGE_SAMPLES_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "analysis/alive.h"
#include "analysis/measure/measure.h"
#include "storage/encoded_run.h"
#include "storage/store.h"

// Stored samples, kept up to date with the Measure and with their runs' files.
namespace fleetprof {

// Gives a run that is about to be stored its samples, and their summary.
void SetSamples(const RunSamples& samples, EncodedRun* encoded);

using SampleVisitor =
    std::function<void(Sequence, const v1::Run&, const RunSamples&)>;

// Shows the runs of the launches that `filter` selects, oldest first. Samples
// that are out of date are first made again from the originals, and stored.
absl::Status ReadSamples(Store& store, const RunFilter& filter,
                         const AliveCheck& alive, const SampleVisitor& visit);

// Reads runs again with all of their files, and stores what follows from that.
// Those that are gone are passed over.
absl::Status Remeasure(Store& store, const std::vector<std::string>& ids);

// Does so for every run that another version of the Measure measured.
absl::Status RemeasureOutdated(Store& store, const AliveCheck& alive);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_SAMPLES_H_
