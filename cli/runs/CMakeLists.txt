fleetprof_library(COLD USES cli/common cli/verify analysis/report analysis/npu)
