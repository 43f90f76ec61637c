fleetprof_library(USES analysis/measure)
