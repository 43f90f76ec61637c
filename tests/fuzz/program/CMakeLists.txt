fleetprof_fuzzer(USES schema/program)
