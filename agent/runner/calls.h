#ifndef FLEETPROF_AGENT_RUNNER_CALLS_H_
#define FLEETPROF_AGENT_RUNNER_CALLS_H_

#include <string>
#include <vector>

#include "agent/runner/engine.h"
#include "fleetprof/call_replay.h"
#include "fleetprof/call_value.h"
#include "schema/tensor/difference.h"

// The runner's side of call capture and replay.
namespace fleetprof::runner {

// The results point at the same bytes.
std::vector<CallValue> ToCallValues(absl::Span<const TensorOrScalar> values);

// Runs the recording at `path` again, untraced.
ReplayReport ReplayOn(const Runtime& runtime, const std::string& path,
                      const Tolerance& tolerance);

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_CALLS_H_
