fleetprof_library(COLD USES agent/upload schema/source)
