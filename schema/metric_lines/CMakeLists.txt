fleetprof_library(USES schema/log)
