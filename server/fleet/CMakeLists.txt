fleetprof_library(COLD USES server analysis/fleet analysis/ops)
