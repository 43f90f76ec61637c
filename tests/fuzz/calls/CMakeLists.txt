fleetprof_fuzzer(USES schema/calls)
