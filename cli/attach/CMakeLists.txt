fleetprof_library(COLD USES agent/push cli/common schema/artifacts)
