fleetprof_library(COLD USES schema/etdump)
