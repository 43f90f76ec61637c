fleetprof_library(USES analysis/names schema/etdump schema/skeleton
  server/access server/metrics)
