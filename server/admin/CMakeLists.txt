fleetprof_library(COLD USES server/access)
