fleetprof_test(USES agent/runner analysis)
