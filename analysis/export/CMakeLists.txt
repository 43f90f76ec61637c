fleetprof_library(COLD USES analysis analysis/names schema/etrecord schema/tensor)
