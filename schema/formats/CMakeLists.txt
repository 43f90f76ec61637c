fleetprof_library(COLD USES schema/console_log schema/etdump schema/npu)
