fleetprof_library(COLD USES base/flags server/app)
