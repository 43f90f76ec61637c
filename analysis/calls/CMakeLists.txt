fleetprof_library(COLD USES analysis schema/calls)
