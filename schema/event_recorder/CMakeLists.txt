fleetprof_library(USES base)
