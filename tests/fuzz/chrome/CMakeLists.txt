fleetprof_fuzzer(USES schema/chrome)
