fleetprof_library(COLD USES server server/policy analysis/compare analysis/history)
