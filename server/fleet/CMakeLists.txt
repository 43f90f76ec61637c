fleetprof_library(USES server server/policy analysis/fleet analysis/ops)
