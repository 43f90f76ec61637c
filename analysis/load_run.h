#ifndef FLEETPROF_ANALYSIS_LOAD_RUN_H_
#define FLEETPROF_ANALYSIS_LOAD_RUN_H_

#include <vector>

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "schema/source/submission.h"

namespace fleetprof {

// Validates and decodes a run, and sums it up in LoadedRun::run. The server
// does this to what is pushed and the command line to local files, so both give
// the same answers. The receipt time and payload hash are left unset.
absl::StatusOr<LoadedRun> LoadRun(Submission submission);

// The same for a normalized run whose trace, and its index, are at hand.
absl::StatusOr<LoadedRun> LoadDecodedRun(
    Submission submission, Trace trace,
    std::shared_ptr<const LayoutIndex> index);

// Decodes a run that was stored, from its payload or, if it has none, its
// inference times.
absl::StatusOr<LoadedRun> ReloadRun(v1::Run run, Bytes payload,
                                    absl::Span<const uint64_t> times,
                                    const ArtifactReader& read_artifact);

// INVALID_ARGUMENT if the run and the artifact name different programs.
absl::Status CheckSameProgram(const v1::Run& run, const v1::Artifact& artifact);

// Gives an artifact's bytes from `files`, or NOT_FOUND.
absl::StatusOr<Attachment> AmongAttachments(
    const std::vector<Attachment>& files, const v1::Artifact& artifact);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_LOAD_RUN_H_
