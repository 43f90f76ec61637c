fleetprof_test(USES server/fleet storage/sqlite schema/artifacts bench/simulator)
