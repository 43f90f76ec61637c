fleetprof_library(COLD USES schema/metrics)
