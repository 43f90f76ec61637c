fleetprof_library(COLD USES server server/verify analysis/names analysis/verify schema/artifacts)
