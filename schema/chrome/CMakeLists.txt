fleetprof_library(USES schema/vela)
# So that RapidJSON's string and number loops are inlined into its object loop.
target_compile_options(fleetprof_schema_chrome PRIVATE $<$<CONFIG:Release>:-O3>)
