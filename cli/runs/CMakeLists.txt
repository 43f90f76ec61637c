fleetprof_library(COLD USES agent/push cli/common cli/verify analysis/calls analysis/report schema/npu)
