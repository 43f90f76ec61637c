fleetprof_library(COLD USES cli/compare agent/farm)
