fleetprof_library(COLD USES cli/common schema/artifacts)
