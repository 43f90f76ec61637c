fleetprof_library(COLD USES analysis analysis/names schema/program schema/tensor)
