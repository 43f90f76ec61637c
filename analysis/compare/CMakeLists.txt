fleetprof_library(COLD USES analysis/launches analysis/stats)
