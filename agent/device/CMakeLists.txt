fleetprof_library(COLD)
