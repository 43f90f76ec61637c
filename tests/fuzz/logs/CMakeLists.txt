fleetprof_fuzzer(USES tests/fuzz/support)
