fleetprof_library(COLD USES schema/npu)
