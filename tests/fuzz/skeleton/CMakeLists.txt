fleetprof_fuzzer(USES schema/etdump schema/skeleton)
