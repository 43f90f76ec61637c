fleetprof_fuzzer(USES server/transport tests/fuzz/support)
