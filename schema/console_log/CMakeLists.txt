fleetprof_library(COLD USES schema/etdump schema/log schema/npu)
