fleetprof_library(COLD USES schema/tensor)
