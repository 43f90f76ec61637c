fleetprof_library(COLD USES schema/chrome schema/console_log schema/etdump schema/npu)
