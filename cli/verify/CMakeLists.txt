fleetprof_library(COLD USES cli/common analysis/verify)
