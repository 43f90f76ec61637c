fleetprof_library(COLD USES cli/common cli/verify analysis/calls analysis/report analysis/npu)
