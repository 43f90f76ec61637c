fleetprof_library(USES analysis/history)
