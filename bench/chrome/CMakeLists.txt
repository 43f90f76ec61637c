fleetprof_bench(chrome_bench USES bench/support schema/formats)
# The baseline is optimized as the reader is.
target_compile_options(chrome_bench PRIVATE $<$<CONFIG:Release>:-O3>)
