fleetprof_test(USES analysis/npu)
