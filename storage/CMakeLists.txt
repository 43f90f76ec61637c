fleetprof_library(USES analysis analysis/commits analysis/measure analysis/policy)
