fleetprof_library(USES agent/spool)
