fleetprof_test(USES analysis/regressions analysis/commits)
