fleetprof_test(USES proto/rpc)
