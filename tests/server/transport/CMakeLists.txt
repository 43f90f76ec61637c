fleetprof_test(USES server/transport)
