fleetprof_library(USES analysis analysis/commits analysis/history analysis/measure analysis/policy schema/skeleton)
