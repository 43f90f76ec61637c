fleetprof_library(COLD USES schema schema/etrecord schema/program)
