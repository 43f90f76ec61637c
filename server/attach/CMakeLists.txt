fleetprof_library(COLD USES server analysis/names analysis/verify schema/artifacts)
