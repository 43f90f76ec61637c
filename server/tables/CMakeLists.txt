fleetprof_library(COLD USES server analysis/export)
