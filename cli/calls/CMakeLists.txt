fleetprof_library(COLD USES analysis/calls cli/common)
