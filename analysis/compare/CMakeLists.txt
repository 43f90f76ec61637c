fleetprof_library(COLD USES analysis/blame analysis/judge)
