fleetprof_library(COLD USES agent/monitor schema/console_log)
