fleetprof_fuzzer(USES schema/vela)
