find_package(benchmark REQUIRED)
fleetprof_program(known-benchmarks LINKS benchmark::benchmark)
