fleetprof_test(USES storage)
