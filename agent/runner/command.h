#ifndef FLEETPROF_AGENT_RUNNER_COMMAND_H_
#define FLEETPROF_AGENT_RUNNER_COMMAND_H_

#include "agent/runner/engine.h"

namespace fleetprof::runner {

// All of fleetprof-runner but the runtime. Returns the exit status.
int RunnerMain(const Runtime& runtime, int argc, char** argv);

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_COMMAND_H_
