#ifndef FLEETPROF_ANALYSIS_RUN_VIEW_H_
#define FLEETPROF_ANALYSIS_RUN_VIEW_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "analysis/layout_index.h"
#include "fleetprof/v1/run.pb.h"
#include "schema/attachment.h"
#include "schema/trace.h"

namespace fleetprof {

// A run as fleet answers see it, whether from the store or from a local file.
// Only `index` may be kept after the call that was given the view.
struct RunView {
  const v1::Run& run;
  const std::shared_ptr<const LayoutIndex>& index;
  absl::Span<const uint64_t> durations;  // As Trace::durations.
};

using RunVisitor = std::function<absl::Status(const RunView&)>;

// Shows each run of some selection to a visitor, oldest first, and stops at
// the visitor's first failure.
using RunSource = std::function<absl::Status(const RunVisitor&)>;

// Gives the bytes of one of a run's artifacts.
using ArtifactReader =
    std::function<absl::StatusOr<Attachment>(const v1::Artifact&)>;

// One run in full.
struct LoadedRun {
  RunView view() const { return {run, index, trace.durations}; }

  v1::Run run;
  Bytes payload;
  Trace trace;
  std::shared_ptr<const LayoutIndex> index;
  std::vector<Attachment> attachments;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_RUN_VIEW_H_
