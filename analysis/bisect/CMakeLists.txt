fleetprof_library(COLD USES analysis/compare)
