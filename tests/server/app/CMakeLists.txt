fleetprof_test(USES proto/rpc server/app)
