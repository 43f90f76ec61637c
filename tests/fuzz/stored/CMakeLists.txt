fleetprof_fuzzer(USES storage)
