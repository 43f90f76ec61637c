fleetprof_fuzzer(USES analysis/npu schema/console_log)
