fleetprof_library(USES analysis)
