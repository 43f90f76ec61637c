fleetprof_library(USES server)
