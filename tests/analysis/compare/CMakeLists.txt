fleetprof_test(USES analysis/compare bench/simulator schema/source)
