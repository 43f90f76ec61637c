fleetprof_fuzzer(USES agent/monitor)
