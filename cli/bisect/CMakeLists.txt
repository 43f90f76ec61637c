fleetprof_library(COLD USES cli/experiment cli/git analysis/bisect)
