fleetprof_library(USES server server/admin)
