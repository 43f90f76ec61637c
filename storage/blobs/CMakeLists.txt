fleetprof_library(COLD USES base)
