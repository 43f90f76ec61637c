fleetprof_library(COLD USES analysis/judge)
