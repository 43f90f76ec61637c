fleetprof_library(USES schema/metrics)
# So that lines are counted with vector instructions.
target_compile_options(fleetprof_schema_log PRIVATE $<$<CONFIG:Release>:-O3>)
