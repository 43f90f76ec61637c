#ifndef FLEETPROF_ANALYSIS_VELA_MODEL_EXPLORER_H_
#define FLEETPROF_ANALYSIS_VELA_MODEL_EXPLORER_H_

#include <string>

#include "absl/status/statusor.h"
#include "analysis/run_view.h"

namespace fleetprof {

// Model Explorer's node data for a run with a Vela database among its
// attachments: the NPU cycles of each operator, as the mean over the run's
// jobs. Jobs that stopped early count only if there are no others.
absl::StatusOr<std::string> ModelExplorerOverlay(const LoadedRun& run);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_VELA_MODEL_EXPLORER_H_
