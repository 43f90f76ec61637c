fleetprof_fuzzer(USES agent/device analysis analysis/policy)
