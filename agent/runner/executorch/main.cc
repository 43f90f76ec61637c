#include "agent/runner/command.h"
#include "agent/runner/executorch/engine.h"

int main(int argc, char** argv) {
  return fleetprof::runner::RunnerMain(fleetprof::runner::StartExecuTorch(),
                                       argc, argv);
}
