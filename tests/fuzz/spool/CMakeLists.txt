fleetprof_fuzzer(USES agent/library agent/watch tests/agent/disk)
