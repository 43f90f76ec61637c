fleetprof_library(COLD USES analysis analysis/calls analysis/names schema/program schema/tensor)
