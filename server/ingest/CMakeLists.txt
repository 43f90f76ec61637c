fleetprof_library(USES analysis/names server/access server/metrics)
