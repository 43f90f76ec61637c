fleetprof_library(COLD USES cli/admin cli/git analysis/judge)
