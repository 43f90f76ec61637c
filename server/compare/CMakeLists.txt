fleetprof_library(COLD USES server analysis/compare analysis/verify)
