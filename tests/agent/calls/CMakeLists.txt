fleetprof_test(USES agent/calls analysis/calls)
