fleetprof_library(COLD USES cli/common analysis/compare analysis/history)
