fleetprof_library(COLD USES server server/compare)
