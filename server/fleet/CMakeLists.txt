fleetprof_library(USES server server/compare server/policy analysis/fleet
  analysis/ops analysis/regressions)
