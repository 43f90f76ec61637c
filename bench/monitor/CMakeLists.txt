fleetprof_bench(monitor_bench USES bench/support schema/npu)
add_dependencies(monitor_bench fleetprof-agent)
target_compile_definitions(monitor_bench PRIVATE
                           FLEETPROF_AGENT="$<TARGET_FILE:fleetprof-agent>")
