fleetprof_library(USES schema)
