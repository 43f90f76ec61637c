fleetprof_test(USES schema/program)
