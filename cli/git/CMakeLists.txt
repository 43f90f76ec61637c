fleetprof_library(COLD USES agent/farm analysis/commits)
