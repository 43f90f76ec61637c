fleetprof_library(USES analysis/names schema/skeleton server/access server/metrics)
