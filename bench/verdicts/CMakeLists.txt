fleetprof_bench(verdicts_bench USES bench/simulator bench/support)
