fleetprof_bench(calls_bench USES agent/calls analysis bench/support schema/source)
