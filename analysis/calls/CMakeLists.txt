fleetprof_library(COLD USES schema/calls)
