fleetprof_test(USES agent/monitor)
