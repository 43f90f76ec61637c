fleetprof_library(USES analysis analysis/measure analysis/policy)
