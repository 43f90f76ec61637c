#ifndef FLEETPROF_AGENT_RUNNER_EXECUTORCH_ENGINE_H_
#define FLEETPROF_AGENT_RUNNER_EXECUTORCH_ENGINE_H_

#include "agent/runner/engine.h"

namespace fleetprof::runner {

// Initializes ExecuTorch and takes over its log. Call it once.
Runtime StartExecuTorch();

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_EXECUTORCH_ENGINE_H_
