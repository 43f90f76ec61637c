fleetprof_library(COLD USES analysis/report server)
