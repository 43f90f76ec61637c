fleetprof_test(USES base)
