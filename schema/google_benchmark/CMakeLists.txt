fleetprof_library(COLD USES schema/results)
