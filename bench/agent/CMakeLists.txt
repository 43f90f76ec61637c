fleetprof_bench(submit_bench USES agent/library/spool_only base bench/support)
