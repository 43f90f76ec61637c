fleetprof_library(COLD USES schema/log schema/npu)
