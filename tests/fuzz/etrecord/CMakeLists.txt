fleetprof_fuzzer(USES schema/etrecord)
