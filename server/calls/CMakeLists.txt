fleetprof_library(COLD USES analysis/calls server)
