fleetprof_test(USES analysis/bisect)
