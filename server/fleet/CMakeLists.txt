fleetprof_library(USES server analysis/fleet analysis/ops)
