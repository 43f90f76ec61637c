fleetprof_test(USES analysis/judge)
