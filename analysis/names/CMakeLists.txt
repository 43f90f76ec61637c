fleetprof_library(COLD USES analysis schema/etrecord schema/program)
