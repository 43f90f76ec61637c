fleetprof_library(USES proto)
