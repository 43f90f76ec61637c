fleetprof_bench(chrome_bench USES bench/support schema/formats)
