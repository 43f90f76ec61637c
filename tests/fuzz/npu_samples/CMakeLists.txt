fleetprof_fuzzer(USES analysis/npu)
