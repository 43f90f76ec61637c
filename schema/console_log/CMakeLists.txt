fleetprof_library(COLD USES schema/etdump schema/npu)
