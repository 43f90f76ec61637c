fleetprof_library(COLD USES cli/common server/app)
