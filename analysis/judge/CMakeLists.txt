fleetprof_library(USES analysis/measure analysis/policy analysis/stats)
